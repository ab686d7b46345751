/** Mistakes that JSON cannot hold, such as a key that is used twice, so no server sees them. */
import { useEffect } from "react";

import { ApiError } from "@/api/client";

const shown = new Set<{ message: string }>();

/** Keeps forms from being sent for as long as the field shows this mistake. */
export function useBlockingMistake(message: string | undefined): void {
  useEffect(() => {
    if (!message) return;
    const mistake = { message };
    shown.add(mistake);
    return () => void shown.delete(mistake);
  }, [message]);
}

export function requireNoBlockingMistake(): void {
  const [first] = shown;
  if (first) throw new ApiError(first.message, 422);
}
