import type { Box, Point } from "./layout";

const CLEARANCE = 20;

/** The x at which a link can run down from one point to another without passing behind a step. */
export function laneBetween(from: Point, to: Point, boxes: Box[]): number {
  const between = boxes.filter(({ y, height }) => y < to.y && y + height > from.y);
  const isFree = (lane: number) =>
    between.every(({ x, width }) => lane <= x - CLEARANCE / 2 || lane >= x + width + CLEARANCE / 2);
  const detour = (lane: number) => Math.abs(lane - from.x) + Math.abs(lane - to.x);
  const sides = between.flatMap(({ x, width }) => [x - CLEARANCE, x + width + CLEARANCE]);
  return [from.x, to.x, ...sides.sort((a, b) => detour(a) - detour(b))].find(isFree) ?? from.x;
}
