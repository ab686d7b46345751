import { createContext, use } from "react";

import { api, hasStatus, setCsrfToken } from "@/api/client";
import { queries, SESSION } from "@/api/queries";
import type { Answer } from "@/api/types";

import { claimPage, startAfresh, tellOtherTabs } from "./handover";

export type Session = Answer<"get", "/v1/session">;

export const SessionContext = createContext<Session | null>(null);

/** Null if nobody is signed in. */
export const gettingSession = {
  queryKey: SESSION,
  async queryFn(): Promise<Session | null> {
    try {
      const session = await api.get("/v1/session");
      if (!claimPage(session.account.id)) return null;
      setCsrfToken(session.csrfToken);
      return session;
    } catch (error) {
      if (hasStatus(error, 401)) return null;
      throw error;
    }
  },
};

export function begin(session: Session): void {
  tellOtherTabs("signed in");
  if (!claimPage(session.account.id)) return;
  setCsrfToken(session.csrfToken);
  queries.setQueryData(SESSION, session);
}

export async function signOut(): Promise<void> {
  await api.delete("/v1/session");
  tellOtherTabs("signed out");
  startAfresh("/sign-in");
}

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error("This view is outside the shell.");
  return session;
}

export function matches(pattern: string, name: string): boolean {
  const source = pattern.replace(/[^*?]/g, (each) => (/\w/.test(each) ? each : `\\${each}`));
  return new RegExp(`^${source.replaceAll("?", ".").replace(/\*+/g, ".*")}$`, "s").test(name);
}

/** What to show. It is the server that allows or refuses. */
export function useRights() {
  const { rights, account } = useSession();
  const isInstanceAdmin = account.roles.includes("INSTANCE_ADMIN");
  return {
    isInstanceAdmin,
    isAdmin: isInstanceAdmin || account.roles.includes("AUTOMATION_ADMIN"),
    lists: (kind: string) => rights[kind]?.list ?? false,
    creates: (kind: string) => rights[kind]?.create ?? false,
    /** With no name, whether it may for any. */
    may: (action: "run" | "write", kind: string, name?: string) =>
      rights[kind]?.[action].some((pattern) => name === undefined || matches(pattern, name)) ??
      false,
  };
}

export type Rights = ReturnType<typeof useRights>;
