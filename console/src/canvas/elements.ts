/** A definition as the nodes and edges that are drawn. */
import type { Edge, Node } from "@xyflow/react";

import {
  addressIn,
  isContainer,
  type Link,
  type Located,
  locateAll,
  splitAddress,
  START,
} from "@/graph/body";
import { branchesOf, spelt } from "@/graph/branches";
import { type Look, lookOfStep, lookOfTrigger } from "@/graph/catalogue";
import { arrange } from "@/graph/layout";
import { laneBetween } from "@/graph/routing";
import { shapeOf } from "@/graph/types";
import { encode, type JsonObject } from "@/json/value";

/** What is known of a step besides its definition: how it ran, or what is wrong with it. */
export interface Mark {
  status?: string;
  note?: string;
  branch?: string | null;
  mistake?: string;
  warning?: string;
}
export type Marks = Record<string, Mark | undefined>;

export interface Outlet {
  branch?: string;
  isUsed: boolean;
}

export type StepNode = Node<
  { title: string; look: Look; outlets: Outlet[]; mark: Mark },
  "step" | "container" | "entry"
>;
export type LinkEdge = Edge<
  {
    link: Link;
    /** How far to the side of its source it runs down, to pass the steps in between. */
    detour?: number;
  },
  "link"
>;

export const handleOf = (branch: string | undefined) =>
  branch === undefined ? "out" : `out.${branch}`;

export function linkOf(address: string, handle: string | null | undefined): Link {
  const [, source] = splitAddress(address);
  return handle?.startsWith("out.") ? { source, branch: handle.slice("out.".length) } : { source };
}

export function elementsOf(
  document: JsonObject,
  marks: Marks,
): { nodes: StepNode[]; edges: LinkEdge[] } {
  const steps = locateAll(document);
  const boxes = arrange(document);
  const edges = new Map(
    [...steps.values()]
      .flatMap((each) => edgesInto(each, steps, marks))
      .map((edge) => [edge.id, edge]),
  );
  const leaving = Map.groupBy(edges.values(), ({ source }) => source);

  function node(
    address: string,
    type: StepNode["type"],
    title: string,
    look: Look,
    branches: string[],
  ): StepNode {
    const { x = 0, y = 0, width, height } = boxes.get(address) ?? {};
    const used = (leaving.get(address) ?? []).map(({ data }) => data?.link.branch);
    // A link to a branch that is gone is still drawn, so that it can be seen and mended.
    const outlets = [...new Set([...(branches.length ? branches : [undefined]), ...used])];
    const mark = { ...unreached(address, marks), ...marks[address] };
    return {
      id: address,
      type,
      position: { x, y },
      width,
      height,
      parentId: splitAddress(address)[0] || undefined,
      deletable: splitAddress(address)[1] !== START,
      ...(type === "entry" && { selectable: false, focusable: false }),
      ariaLabel: [`${title}, ${look.label}`, mark.status?.toLowerCase(), mark.mistake]
        .filter(Boolean)
        .join(", "),
      data: {
        title,
        look,
        mark,
        outlets: outlets.map((branch) => ({ branch, isUsed: used.includes(branch) })),
      },
    };
  }

  const nodes = [node(START, "step", "Trigger", lookOfTrigger(document.trigger), [])];
  for (const { address, id, step } of steps.values()) {
    const look = lookOfStep(step);
    nodes.push(
      node(address, isContainer(step.type) ? "container" : "step", id, look, branchesOf(step)),
    );
    if (isContainer(step.type))
      nodes.push(
        node(
          addressIn(address, START),
          "entry",
          shapeOf(step.type) === "repeat" ? "Each pass" : "Each item",
          look,
          [],
        ),
      );
  }
  const byAddress = new Map(nodes.map((each) => [each.id, each]));
  const beside = Map.groupBy(boxes, ([address]) => splitAddress(address)[0]);

  function routed(edge: LinkEdge): LinkEdge {
    const [source, target] = [boxes.get(edge.source), boxes.get(edge.target)];
    const outlets = byAddress.get(edge.source)?.data.outlets ?? [];
    if (!source || !target || !edge.data) return edge;
    const outlet = outlets.findIndex(({ branch }) => branch === edge.data?.link.branch);
    const from = {
      x: source.x + (source.width * (outlet + 0.5)) / outlets.length,
      y: source.y + source.height,
    };
    const others = beside.get(splitAddress(edge.source)[0])?.map(([, box]) => box) ?? [];
    const lane = laneBetween(from, { x: target.x + target.width / 2, y: target.y }, others);
    return { ...edge, data: { ...edge.data, detour: lane - from.x } };
  }

  return { nodes, edges: [...edges.values()].map(routed) };
}

/** A step with no record, inside a container that has one, has not run. */
function unreached(address: string, marks: Marks): Mark {
  const [outermost = address] = address.split("/");
  const status = marks[outermost]?.status;
  return status ? { status: status === "SKIPPED" ? status : "PENDING" } : {};
}

function edgesInto(
  { address, id, after }: Located,
  steps: Map<string, Located>,
  marks: Marks,
): LinkEdge[] {
  const [holder] = splitAddress(address);
  return after.flatMap((given) => {
    const source = addressIn(holder, given.source);
    if (given.source !== START && !steps.has(source)) return [];
    return spelt(given, steps.get(source)?.step).map((link) => ({
      id: `${source} ${handleOf(link.branch)} ${address}`,
      type: "link" as const,
      source,
      sourceHandle: handleOf(link.branch),
      target: address,
      className: flowOf(link, marks[source], marks[address]),
      ariaLabel: `${id} follows ${link.source} ${link.branch ?? ""}`,
      data: { link },
    }));
  });
}

function flowOf({ branch }: Link, source: Mark = {}, target: Mark = {}): string | undefined {
  if (!target.status || target.status === "PENDING") return undefined;
  const isPassedOver = branch !== undefined && source.branch != null && source.branch !== branch;
  return isPassedOver || [source.status, target.status].includes("SKIPPED") ? "untaken" : "taken";
}

const drawnAs = new WeakMap<object, string>();

/** Keeps each element that has not changed, so that one edit redraws one node and not all. */
export function reconcile<T extends Node | Edge>(shown: T[], wanted: T[]): T[] {
  const old = new Map(shown.map((each) => [each.id, each]));
  return wanted.map((element) => {
    const before = old.get(element.id);
    const text = JSON.stringify(element);
    const isInPlace =
      !before ||
      !("position" in before) ||
      encode(before.position) === encode((element as Node).position);
    if (before?.data && drawnAs.get(before.data) === text && isInPlace) return before;
    if (element.data) drawnAs.set(element.data, text);
    return { ...before, ...element };
  });
}
