import { Text, UnstyledButton } from "@mantine/core";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";

import { Copy } from "@/ui/Copy";
import { count } from "@/ui/words";

import classes from "./JsonView.module.css";
import { preview } from "./preview";
import { encode, isObject, type Json, type JsonObject } from "./value";

const MEMBERS_AT_ONCE = 100;
const CHARACTERS_AT_ONCE = 2000;
/** About how many lines are open at first, however deep or wide the value is. */
const LINES_AT_FIRST = 200;

/** Any payload, always as text. Only what is open is drawn, so its size does not matter. */
export function JsonView({ value, empty = "Nothing" }: { value?: Json; empty?: string }) {
  if (value == null) return <Text c="dimmed">{empty}</Text>;
  return (
    <div className={classes.view}>
      <div className={classes.copy}>
        <Copy label="Copy as JSON" text={() => encode(value, 2)} />
      </div>
      {hasMembers(value) ? <Members of={value} lines={LINES_AT_FIRST} /> : <Leaf value={value} />}
    </div>
  );
}

function hasMembers(value: Json): value is Json[] | JsonObject {
  return Array.isArray(value) ? value.length > 0 : isObject(value) && size(value) > 0;
}

function size(value: Json[] | JsonObject): number {
  return (Array.isArray(value) ? value : Object.keys(value)).length;
}

function Members({ of, lines }: { of: Json[] | JsonObject; lines: number }) {
  const [shown, setShown] = useState(MEMBERS_AT_ONCE);
  const total = useMemo(() => size(of), [of]);
  const members = Array.isArray(of)
    ? of.slice(0, shown).map((each, index) => [String(index), each] as const)
    : Object.keys(of)
        .slice(0, shown)
        .map((key) => [key, of[key] ?? null] as const);
  return (
    <>
      {members.map(([name, value]) => (
        <Member key={name} name={name} value={value} lines={lines / members.length - 1} />
      ))}
      {total > shown && (
        <More left={count(total - shown, "more member")} onClick={() => setShown(shown * 2)} />
      )}
    </>
  );
}

function Member({ name, value, lines }: { name: string; value: Json; lines: number }) {
  const [isOpen, setOpen] = useState(() => lines > 2 && hasMembers(value) && size(value) < lines);
  const key = <span className={classes.key}>{name.slice(0, 200)}: </span>;
  if (!hasMembers(value))
    return (
      <div className={classes.line}>
        {key}
        <Leaf value={value} />
      </div>
    );
  const Arrow = isOpen ? ChevronDown : ChevronRight;
  return (
    <div>
      <button className={classes.toggle} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Arrow size={14} />
        {key}
        <span className={classes.summary}>
          {isOpen ? count(size(value), Array.isArray(value) ? "item" : "key") : preview(value)}
        </span>
      </button>
      {isOpen && (
        <div className={classes.members}>
          <Members of={value} lines={lines} />
        </div>
      )}
    </div>
  );
}

function Leaf({ value }: { value: Json }) {
  return typeof value === "string" ? (
    <span className={classes.text}>
      &quot;
      <LongText text={value} />
      &quot;
    </span>
  ) : (
    <span className={classes.literal}>{encode(value)}</span>
  );
}

/** Text of any length, a piece at a time. */
export function LongText({ text }: { text: string }) {
  const [shown, setShown] = useState(CHARACTERS_AT_ONCE);
  return (
    <>
      {text.slice(0, shown)}
      {text.length > shown && (
        <More
          left={count(text.length - shown, "more character")}
          onClick={() => setShown(shown * 4)}
        />
      )}
    </>
  );
}

function More({ left, onClick }: { left: string; onClick: () => void }) {
  return (
    <UnstyledButton className={classes.more} onClick={onClick}>
      … {left}
    </UnstyledButton>
  );
}
