import { ScrollText } from "lucide-react";

import { JsonView } from "@/json/JsonView";
import { preview } from "@/json/preview";
import { asObject } from "@/json/value";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import { exactTime } from "@/ui/Time";

export function Audit() {
  return (
    <Page title="Audit log" about="Every change and operator action, newest first.">
      <List
        route="/v1/audit"
        filters={[
          { name: "actor", label: "Account" },
          { name: "target", label: "Target, as kind/name" },
        ]}
        columns={{
          When: ({ at }) => exactTime(at),
          Who: ({ actor }) => actor,
          Did: ({ action }) => <code>{action}</code>,
          To: ({ target }) => target,
          Changes: ({ changes }) =>
            changes.map((each) => (
              <div key={each} className="wraps">
                {each}
              </div>
            )),
          Detail: ({ detail }) =>
            Object.keys(asObject(detail)).length > 0 && (
              <details className="wraps">
                <summary>
                  <code>{preview(detail, 32)}</code>
                </summary>
                <JsonView value={detail} />
              </details>
            ),
        }}
        empty={{
          icon: ScrollText,
          title: "Nothing is recorded yet",
          advice: "Change a definition or act on a job, and it appears here.",
        }}
      />
    </Page>
  );
}
