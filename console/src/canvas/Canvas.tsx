import "@xyflow/react/dist/style.css";

import { useComputedColorScheme } from "@mantine/core";
import {
  Background,
  Controls,
  MiniMap,
  type NodeChangeset,
  Panel,
  ReactFlow,
  type ReactFlowProps,
  ReactFlowProvider,
} from "@xyflow/react";
import { type ReactNode, useMemo, useRef, useState } from "react";

import { locateAll, splitAddress } from "@/graph/body";
import { connect, disconnect, mayFollow, removeStep } from "@/graph/edits";
import { place, type Point } from "@/graph/layout";
import type { JsonObject } from "@/json/value";

import classes from "./canvas.module.css";
import { EDGE_TYPES } from "./edges";
import { type Editing, EditingContext } from "./editing";
import {
  elementsOf,
  type LinkEdge,
  linkOf,
  type Marks,
  reconcile,
  type StepNode,
} from "./elements";
import { NODE_TYPES } from "./nodes";
import { useFraming } from "./useFraming";

const DELETE_KEYS = ["Backspace", "Delete"];
const GRID: [number, number] = [8, 8];
const MANY_STEPS = 25;

interface Props {
  document: JsonObject;
  marks: Marks;
  selected: string | undefined;
  onSelect: (address: string | null) => void;
  editing?: Editing;
  /** What floats in the top left corner. */
  tools?: ReactNode;
}

/** An automation's graph. The definition is the only truth: a gesture changes it, and it is redrawn. */
export function Canvas(props: Props) {
  return (
    <ReactFlowProvider>
      <EditingContext value={props.editing}>
        <Flow {...props} />
      </EditingContext>
    </ReactFlowProvider>
  );
}

function Flow({ document, marks, selected, onSelect, editing, tools }: Props) {
  const wanted = useMemo(() => elementsOf(document, marks), [document, marks]);
  const [nodes, setNodes] = useState<StepNode[]>([]);
  const [edges, setEdges] = useState<LinkEdge[]>([]);
  const [drawn, setDrawn] = useState<{ wanted?: object; selected?: string }>({});
  if (drawn.wanted !== wanted || drawn.selected !== selected) {
    setDrawn({ wanted, selected });
    setNodes((shown) => {
      const next = reconcile(shown, wanted.nodes);
      const isSettled = drawn.selected === selected && next.some((node) => node.selected);
      return isSettled ? next : selecting(next, selected);
    });
    setEdges((shown) => reconcile(shown, wanted.edges));
  }

  function onNodesChange(changes: NodeChangeset<StepNode>) {
    setNodes((shown) => changes.applyTo(shown));
    const chosen = changes.getByType("select").find((change) => change.selected);
    if (chosen) onSelect(chosen.id);
    const moved = new Map<string, Point>();
    for (const { id, position, dragging } of changes.getByType("position"))
      if (position && !dragging) moved.set(id, position);
    if (moved.size) editing?.edit((now) => place(now, moved));
  }

  const frame = useRef<HTMLDivElement>(null);
  const frameAll = useFraming(frame, selected);
  const gestures = useMemo(() => editing && gesturesOf(document, editing), [document, editing]);
  return (
    <div ref={frame} className={classes.canvas}>
      <ReactFlow
        aria-label="Canvas"
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onNodesChange={onNodesChange}
        onEdgesChange={(changes) => setEdges((shown) => changes.applyTo(shown))}
        onPaneClick={() => onSelect(null)}
        onInit={() => void frameAll()}
        nodesDraggable={!!editing}
        nodesConnectable={!!editing}
        edgesFocusable={false}
        deleteKeyCode={editing ? DELETE_KEYS : null}
        nodeDragThreshold={4}
        connectionRadius={40}
        connectOnClick={false}
        snapToGrid
        snapGrid={GRID}
        panOnScroll
        minZoom={0.05}
        maxZoom={1.5}
        forceColorMode={useComputedColorScheme("light", { getInitialValueInEffect: false })}
        {...gestures}
      >
        <Background gap={16} />
        <Controls showInteractive={false} fitViewOptions={{ maxZoom: 1 }} />
        {nodes.length > MANY_STEPS && <MiniMap pannable zoomable />}
        {tools && <Panel position="top-left">{tools}</Panel>}
      </ReactFlow>
    </div>
  );
}

/** Several may be selected by hand. A selection from elsewhere replaces those. */
function selecting(nodes: StepNode[], address: string | undefined): StepNode[] {
  if (nodes.some(({ id, selected }) => id === address && selected)) return nodes;
  return nodes.map((node) =>
    !!node.selected === (node.id === address) ? node : { ...node, selected: node.id === address },
  );
}

function gesturesOf(
  document: JsonObject,
  { edit, add }: Editing,
): ReactFlowProps<StepNode, LinkEdge> {
  const steps = locateAll(document);
  function mayLink(source: string, target: string): boolean {
    const [holder, id] = splitAddress(source);
    const step = steps.get(target);
    return !!step && splitAddress(target)[0] === holder && mayFollow(step.body, step.id, id);
  }
  return {
    isValidConnection: ({ source, target }) => mayLink(source, target),
    onConnect: ({ source, sourceHandle, target }) =>
      edit((now) => connect(now, target, linkOf(source, sourceHandle))),
    // A link may be dropped anywhere on a step. Dropped on nothing, it asks for a new one.
    onConnectEnd(event, { isValid, fromHandle }) {
      if (isValid || fromHandle?.type !== "source") return;
      const [holder] = splitAddress(fromHandle.nodeId);
      const link = linkOf(fromHandle.nodeId, fromHandle.id);
      const target = (event.target as Element).closest<HTMLElement>("[data-step]")?.dataset.step;
      if (target === undefined || target === holder) add({ holder, after: link });
      else if (mayLink(fromHandle.nodeId, target)) edit((now) => connect(now, target, link));
    },
    onBeforeDelete({ nodes, edges }) {
      const cut = (now: JsonObject, { target, data }: LinkEdge) =>
        data ? disconnect(now, target, data.link) : now;
      const addresses = nodes.map(({ id }) => id).filter((id) => steps.has(id));
      const links = addresses.length ? [] : edges.filter(({ selected }) => selected);
      edit((now) => addresses.reduce(removeStep, links.reduce(cut, now)));
      return Promise.resolve(false);
    },
  };
}
