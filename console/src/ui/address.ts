/** State that lives in the address, so that every view can be linked to and reloaded. */
import { useCallback } from "react";
import { useNavigate, useParams, useSearchParams } from "react-router";

export function useSetParameters() {
  const navigate = useNavigate();
  return useCallback(
    (changes: Record<string, string | null>) => {
      // Read from the window, so that two changes in a row both count.
      const search = new URLSearchParams(location.search);
      for (const [name, value] of Object.entries(changes))
        if (value) search.set(name, value);
        else search.delete(name);
      void navigate({ pathname: location.pathname, search: search.toString() }, { replace: true });
    },
    [navigate],
  );
}

export function useParameter(name: string) {
  const [search] = useSearchParams();
  const setParameters = useSetParameters();
  const set = useCallback(
    (value: string | null) => setParameters({ [name]: value }),
    [name, setParameters],
  );
  return [search.get(name) ?? undefined, set] as const;
}

/** A part of the path that the route is sure to have. */
export function usePathPart(name: string): string {
  return useParams()[name] ?? "";
}
