import { Modal } from "@mantine/core";
import { ModalsProvider } from "@mantine/modals";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Outlet } from "react-router";

import { Loaded } from "@/ui/states";

import { gettingSession, type Session, SessionContext } from "./session";
import classes from "./Shell.module.css";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

export function Shell() {
  return (
    <Loaded query={useQuery(gettingSession)}>{(session) => <Gate session={session} />}</Loaded>
  );
}

/** When a session ends, the page and its unsaved changes wait out of sight for the same account. */
function Gate({ session }: { session: Session | null }) {
  const [last, setLast] = useState(session);
  if (session && session !== last) setLast(session);
  if (!last) return <SignIn />;
  return (
    <SessionContext value={last}>
      <ModalsProvider>
        <div className={classes.shell} style={session ? undefined : { display: "none" }}>
          <a className={classes.skip} href="#content">
            Skip to the content
          </a>
          <Sidebar />
          <main id="content" className={classes.main}>
            <Outlet />
          </main>
        </div>
        <Modal
          opened={!session}
          onClose={() => undefined}
          fullScreen
          withCloseButton={false}
          padding={0}
          zIndex={500}
          attributes={{ content: { "aria-label": "Your session has ended" } }}
        >
          <SignIn />
        </Modal>
      </ModalsProvider>
    </SessionContext>
  );
}
