import { useReactFlow } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent } from "react";

import { START } from "@/graph/body";

/** Enough to clear the tools that float over the top. */
const MARGIN = 68;
/** Below this, a card cannot be read. */
const LEAST_ZOOM = 0.6;

/** Keeps the selected step in view, and gives the function that frames the graph at first. */
export function useFraming(frame: RefObject<HTMLElement | null>, selected: string | undefined) {
  const flow = useReactFlow();

  function reveal(address: string | undefined, duration: number) {
    const node = address === undefined ? undefined : flow.getInternalNode(address);
    if (!node || !frame.current) return;
    const { x, y, zoom } = flow.getViewport();
    const { positionAbsolute: at } = node.internals;
    // Far enough to bring its far side in, but never so far that its near side goes out.
    const shift = (start: number, length: number, room: number) =>
      start >= 0 && start + length <= room
        ? 0
        : Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - length));
    const dx = shift(
      at.x * zoom + x,
      Math.min(node.width ?? 0, 400) * zoom,
      frame.current.clientWidth,
    );
    const dy = shift(
      at.y * zoom + y,
      Math.min((node.height ?? 0) + 48, 240) * zoom,
      frame.current.clientHeight,
    );
    if (dx || dy) void flow.setViewport({ x: x + dx, y: y + dy, zoom }, { duration });
  }

  const revealSelected = useEffectEvent(() => reveal(selected, 200));
  useEffect(() => {
    // A step that was just added is drawn a frame later.
    const timer = setTimeout(revealSelected, 50);
    return () => clearTimeout(timer);
  }, [selected]);

  return async function frameAll() {
    if (!frame.current) return;
    const { clientWidth: width, clientHeight: height } = frame.current;
    const all = flow.getNodesBounds(flow.getNodes());
    const fitting = Math.min(
      1,
      (width - MARGIN) / all.width,
      (height - 1.75 * MARGIN) / all.height,
    );
    const zoom = Math.max(fitting, LEAST_ZOOM);
    const middle = all.width * zoom <= width ? all : flow.getNodesBounds([START]);
    await flow.setViewport({
      x: width / 2 - (middle.x + middle.width / 2) * zoom,
      y: MARGIN - all.y * zoom,
      zoom,
    });
    reveal(selected, 0);
  };
}
