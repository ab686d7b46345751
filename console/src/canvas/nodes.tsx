import { Handle, type NodeProps, Position, useUpdateNodeInternals } from "@xyflow/react";
import { CircleAlert, Plus, TriangleAlert } from "lucide-react";
import { memo, use, useEffect, useRef } from "react";

import { splitAddress, START } from "@/graph/body";
import { lookOf } from "@/ui/Status";

import classes from "./canvas.module.css";
import { EditingContext } from "./editing";
import { handleOf, linkOf, type Mark, type StepNode } from "./elements";

function Step(props: NodeProps<StepNode>) {
  const { id, type, data } = props;
  const { title, look, mark } = data;
  const tone = mark.mistake ? "red" : mark.status && lookOf(mark.status).tone;
  return (
    <div
      className={classes.step}
      data-type={type}
      data-tone={tone}
      data-status={mark.status}
      data-step={id}
    >
      {id !== START && <Handle type="target" position={Position.Top} className={classes.inlet} />}
      <div className={classes.card}>
        <span className="tile" data-tone={look.tone}>
          <look.icon size={18} />
        </span>
        <div className={classes.words}>
          <strong>{title}</strong>
          <span title={look.summary}>{look.summary}</span>
        </div>
        <Marker {...mark} />
      </div>
      <Outlets {...props} />
    </div>
  );
}

function Marker({ status, note, mistake, warning }: Mark) {
  const Icon = mistake ? CircleAlert : status && lookOf(status).Icon;
  return (
    <div className={classes.marker} title={mistake ?? warning}>
      <span>
        {warning && !mistake && <TriangleAlert size={15} color="var(--amber)" />}
        {Icon && <Icon size={16} />}
      </span>
      {note && <small>{note}</small>}
    </div>
  );
}

/** Where the body of a container begins. */
function Entry(props: NodeProps<StepNode>) {
  return (
    <div className={classes.entry}>
      {props.data.title}
      <Outlets {...props} />
    </div>
  );
}

function Outlets({ id, data: { title, outlets, mark } }: NodeProps<StepNode>) {
  const editing = use(EditingContext);
  useRemeasuring(id, outlets.map(({ branch }) => handleOf(branch)).join());
  return (
    <div className={classes.outlets}>
      {outlets.map(({ branch, isUsed }) => {
        const handle = handleOf(branch);
        const add = () => editing?.add({ holder: splitAddress(id)[0], after: linkOf(id, handle) });
        return (
          <div key={handle}>
            <Handle
              id={handle}
              type="source"
              position={Position.Bottom}
              className={classes.outlet}
              data-named={branch !== undefined || undefined}
              data-chosen={(branch !== undefined && branch === mark.branch) || undefined}
            >
              {branch}
            </Handle>
            {editing && !isUsed && (
              <button
                className={`${classes.add} nodrag`}
                aria-label={`Add a step after ${title}${branch === undefined ? "" : `.${branch}`}`}
                onClick={(event) => {
                  event.stopPropagation();
                  add();
                }}
              >
                <Plus size={14} />
              </button>
            )}
          </div>
        );
      })}
    </div>
  );
}

/** The library measures a node's handles once, and must be told when they change. */
function useRemeasuring(id: string, handles: string) {
  const remeasure = useUpdateNodeInternals();
  const measured = useRef(handles);
  useEffect(() => {
    if (measured.current !== handles) remeasure(id);
    measured.current = handles;
  }, [id, handles, remeasure]);
}

const StepView = memo(Step);
export const NODE_TYPES = { step: StepView, container: StepView, entry: memo(Entry) };
