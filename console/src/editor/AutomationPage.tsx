import { type Saved, tabsOf } from "@/definitions/DefinitionPage";
import { DraftPage } from "@/definitions/DraftPage";
import { Opened } from "@/definitions/Opened";
import type { Draft } from "@/definitions/useDraft";
import { useProblems } from "@/definitions/useProblems";
import { locateAll } from "@/graph/body";
import { modeOf } from "@/graph/types";
import { RunList } from "@/runs/RunList";
import { Dropped } from "@/triggers/Inbound";
import { Firings } from "@/triggers/timers";

import { Backlog } from "./Backlog";
import { CanvasTab } from "./CanvasTab";
import { TestRun } from "./TestRun";
import { useDemoData } from "./useDemoData";
import { Versions } from "./Versions";

export default function AutomationPage() {
  return (
    <Opened plural="automations" blank={{ steps: [] }}>
      {(draft) => <Editor draft={draft} />}
    </Opened>
  );
}

function Runs({ name }: Saved) {
  return <RunList of={{ automation: name }} />;
}

function Editor({ draft }: { draft: Draft }) {
  const { stored, original } = draft;
  const problems = useProblems(draft);
  const demo = useDemoData(draft.document);
  const mode = modeOf(original.trigger);
  const history = {
    Runs,
    ...(mode?.hasFirings && { Firings }),
    ...(mode?.hasAddress && { Dropped }),
    ...([...locateAll(original).values()].some(({ step }) => step.maxItems) && { Backlog }),
  };
  return (
    <DraftPage
      draft={draft}
      problems={problems}
      before={[
        {
          name: "canvas",
          label: "Canvas",
          fills: true,
          content: <CanvasTab draft={draft} problems={problems} demo={demo} />,
        },
      ]}
      after={
        stored
          ? [
              ...tabsOf(history, stored),
              {
                name: "versions",
                label: "Versions",
                content: <Versions draft={draft} stored={stored} />,
              },
            ]
          : []
      }
      actions={<TestRun draft={draft} demo={demo} />}
    />
  );
}
