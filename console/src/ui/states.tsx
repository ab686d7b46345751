/** What a view shows when it is empty, has failed, or is still loading. */
import { Alert, Button, Center, EmptyState, List, Loader } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { CloudAlert, Inbox, Lock, type LucideIcon, SearchX } from "lucide-react";
import type { ReactNode } from "react";

import { ApiError, hasStatus } from "@/api/client";
import type { Problem } from "@/api/types";

import type { Tone } from "./Status";
import { asSentence } from "./words";

export interface EmptyProps {
  title: string;
  /** What to do about it. */
  advice: ReactNode;
  icon?: LucideIcon;
  children?: ReactNode;
}

export function Empty({ title, advice, icon: Icon = Inbox, children }: EmptyProps) {
  return (
    <EmptyState
      size="sm"
      py={40}
      px="md"
      icon={<Icon />}
      title={title}
      description={advice}
      withIndicatorBackground
    >
      {children && <EmptyState.Actions>{children}</EmptyState.Actions>}
    </EmptyState>
  );
}

export function Failed({ error, retry }: { error: Error; retry: () => void }) {
  const [title, icon] = hasStatus(error, 404)
    ? ["Not found", SearchX]
    : hasStatus(error, 403)
      ? ["Your role does not allow this", Lock]
      : ["This could not be loaded", CloudAlert];
  return (
    <div role="alert">
      <Empty title={title} icon={icon} advice={error.message}>
        <Button variant="default" onClick={retry}>
          Try again
        </Button>
      </Empty>
    </div>
  );
}

export function Loading() {
  return (
    <Center p={48} role="status" aria-label="Loading">
      <Loader size="sm" />
    </Center>
  );
}

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}

/** What was loaded stays when a later refresh fails, so that an outage takes no edit away. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.data !== undefined) return children(query.data);
  if (query.error) return <Failed error={query.error} retry={() => void query.refetch()} />;
  return <Loading />;
}

export function Notice(props: { tone: Tone; title?: string; children: ReactNode }) {
  const { tone, title, children } = props;
  return (
    <Alert className="notice" data-tone={tone} title={title} p="sm">
      {children}
    </Alert>
  );
}

export function Problems({ problems }: { problems: Problem[] }) {
  if (!problems.length) return null;
  return (
    <Notice tone={problems.some((each) => each.severity === "error") ? "red" : "amber"}>
      <List size="sm" listStyleType="none" p={0} spacing={4}>
        {problems.slice(0, 20).map(({ location, message }, index) => (
          <List.Item key={index}>
            {location.length > 0 && <code>{location.join(".")}: </code>}
            {location.length ? message : asSentence(message)}
          </List.Item>
        ))}
      </List>
    </Notice>
  );
}

/** Why a request was refused. */
export function Refusal({ error }: { error: Error | null }) {
  if (error instanceof ApiError && error.problems.length)
    return <Problems problems={error.problems} />;
  return error && <Notice tone="red">{error.message}</Notice>;
}
