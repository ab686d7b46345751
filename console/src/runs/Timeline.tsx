import { lookOf } from "@/ui/Status";
import { duration, took } from "@/ui/words";

import type { Recorded } from "./records";
import classes from "./Timeline.module.css";

interface Props extends Recorded {
  selected: string | undefined;
  onSelect: (address: string) => void;
}

/** When each step ran. One that was reused ran in another run, and has no place here. */
export function Timeline({ run, steps, selected, onSelect }: Props) {
  const start = Date.parse(run.startedAt ?? run.createdAt);
  const end = run.finishedAt ? Date.parse(run.finishedAt) : Date.now();
  const share = (at: string | null) =>
    Math.min(Math.max(((at ? Date.parse(at) : end) - start) / (end - start || 1), 0), 1);
  const bars = Object.entries(steps)
    .flatMap(([address, step]) =>
      step?.startedAt && !step.reused && step.status !== "SKIPPED" ? [{ address, step }] : [],
    )
    .sort((a, b) => share(a.step.startedAt) - share(b.step.startedAt));
  return (
    <section className={classes.timeline} aria-label="Timeline">
      <header className={classes.row}>
        <h2>Timeline</h2>
        <span />
        <span>{duration(Math.max(end - start, 0) / 1000)}</span>
      </header>
      {bars.map(({ address, step }) => {
        const from = share(step.startedAt);
        return (
          <button
            key={address}
            className={classes.row}
            aria-pressed={address === selected}
            onClick={() => onSelect(address)}
          >
            <span>{address}</span>
            <span className={classes.track}>
              <i
                data-tone={lookOf(step.status).tone}
                style={{ left: `${from * 99}%`, width: `${(share(step.finishedAt) - from) * 99}%` }}
              />
            </span>
            <span>{took(step) ?? step.status.toLowerCase()}</span>
          </button>
        );
      })}
    </section>
  );
}
