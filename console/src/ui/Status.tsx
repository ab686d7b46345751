import {
  Ban,
  CalendarClock,
  CircleCheck,
  CircleDashed,
  CircleSlash,
  CircleX,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
  Pause,
  TimerOff,
} from "lucide-react";

import { inWords } from "./words";

export type Tone = "green" | "red" | "blue" | "amber" | "violet" | "grey";

const LOOKS: Record<string, [Tone, LucideIcon]> = {
  SCHEDULED: ["violet", CalendarClock],
  PROCESSING: ["blue", LoaderCircle],
  WAITING: ["amber", Hourglass],
  PAUSED: ["amber", Pause],
  FINISHED: ["green", CircleCheck],
  STARTED: ["green", CircleCheck],
  APPROVED: ["green", CircleCheck],
  ACTIVE: ["green", CircleCheck],
  ERROR: ["red", CircleX],
  REJECTED: ["red", CircleX],
  EXPIRED: ["red", TimerOff],
  MISSED: ["amber", TimerOff],
  CANCELLED: ["grey", Ban],
  SKIPPED: ["grey", CircleSlash],
};

export function lookOf(status: string): { tone: Tone; Icon: LucideIcon } {
  const [tone, Icon] = LOOKS[status] ?? ["grey", CircleDashed];
  return { tone, Icon };
}

export function Status({ of }: { of: string }) {
  const { tone, Icon } = lookOf(of);
  return (
    <span className="tag" data-tone={tone} data-status={of}>
      <Icon size={13} />
      {inWords(of)}
    </span>
  );
}

export function Tag({ tone = "grey", children }: { tone?: Tone; children: React.ReactNode }) {
  return (
    <span className="tag" data-tone={tone}>
      {children}
    </span>
  );
}
