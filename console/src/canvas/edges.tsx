import { BaseEdge, type EdgeProps, getSmoothStepPath } from "@xyflow/react";
import { memo, use } from "react";

import { splitAddress, START } from "@/graph/body";
import { disconnect } from "@/graph/edits";

import classes from "./canvas.module.css";
import { EditingContext } from "./editing";
import type { LinkEdge } from "./elements";

const PLUS = "M-4 0H4M0 -4V4";
const CROSS = "M-3 -3L3 3M3 -3L-3 3";
/** A link turns just above its target, so that it passes beside the steps in between. */
const TURN = 16;

type Ends = Pick<EdgeProps, "sourceX" | "sourceY" | "targetX" | "targetY">;

/** The line, and the place on it for its tools. */
function pathOf(ends: Ends, detour: number): [path: string, x: number, y: number] {
  const piece = (part: Partial<Ends>, centerY?: number) =>
    getSmoothStepPath({ ...ends, ...part, centerY, borderRadius: 12, offset: 4 });
  const { sourceX, sourceY, targetY } = ends;
  if (!detour || targetY - sourceY < 4 * TURN) {
    const [path, x, y] = piece({}, targetY - sourceY > TURN ? targetY - TURN : undefined);
    return [path, x, y];
  }
  const [x, y] = [sourceX + detour, (sourceY + targetY) / 2];
  const [out] = piece({ targetX: x, targetY: y }, sourceY + TURN);
  const [back] = piece({ sourceX: x, sourceY: y }, targetY - TURN);
  return [out + back, x, y];
}

function LinkView({ target, data, ...ends }: EdgeProps<LinkEdge>) {
  const editing = use(EditingContext);
  const [path, x, y] = pathOf(ends, data?.detour ?? 0);
  const [holder, before] = splitAddress(target);
  return (
    <>
      <BaseEdge path={path} interactionWidth={28} />
      {editing && data && (
        <g className={classes.linkTools} transform={`translate(${x} ${y})`} aria-hidden>
          <Tool
            title="Insert a step"
            x={0}
            sign={PLUS}
            onClick={() => editing.add({ holder, after: data.link, before })}
          />
          {data.link.source !== START && (
            <Tool
              title="Disconnect"
              x={24}
              sign={CROSS}
              onClick={() => editing.edit((document) => disconnect(document, target, data.link))}
            />
          )}
        </g>
      )}
    </>
  );
}

/** For the pointer. With a keyboard, a step's "Runs after" does the same. */
function Tool({
  title,
  x,
  sign,
  onClick,
}: {
  title: string;
  x: number;
  sign: string;
  onClick: () => void;
}) {
  return (
    <g transform={`translate(${x} 0)`} onClick={onClick}>
      <title>{title}</title>
      <circle r={10} />
      <path d={sign} />
    </g>
  );
}

export const EDGE_TYPES = { link: memo(LinkView) };
