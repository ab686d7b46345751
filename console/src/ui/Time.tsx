import { useSyncExternalStore } from "react";

const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

function everyHalfMinute(notify: () => void) {
  const timer = setInterval(notify, 30_000);
  return () => clearInterval(timer);
}

function fromNow(at: string): string {
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (unit) return RELATIVE.format(Math.round(seconds / unit[1]), unit[0]);
  return seconds > 2 ? "in under a minute" : "just now";
}

export function exactTime(at: string): string {
  return EXACT.format(new Date(at));
}

/** How long ago or ahead, with the exact time on hovering. */
export function Time({ at }: { at: string }) {
  const text = useSyncExternalStore(everyHalfMinute, () => fromNow(at));
  return (
    <time dateTime={at} title={exactTime(at)}>
      {text}
    </time>
  );
}
