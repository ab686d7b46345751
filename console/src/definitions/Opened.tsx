import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useParams } from "react-router";

import { getting } from "@/api/queries";
import { FormScope } from "@/forms/FormScope";
import type { JsonObject } from "@/json/value";
import { useParameter } from "@/ui/address";
import { Loaded } from "@/ui/states";

import { nameOf, type Stored } from "./document";
import { ALTERNATIVES, HINTS } from "./hints";
import { KINDS, type Plural } from "./kinds";
import { gettingModels } from "./models";
import { type Draft, useDraft } from "./useDraft";

interface Props {
  plural: Plural;
  /** What a new one begins with. */
  blank?: JsonObject;
  children: (draft: Draft) => ReactNode;
}

/** The definition that the address names, or a new one, as a draft with its forms' schemas. */
export function Opened(props: Props) {
  const { name } = useParams();
  const models = useQuery(gettingModels);
  const stored = useQuery({
    ...getting(`/v1/${props.plural}/{name}`, { path: { name: name ?? "" } }),
    enabled: !!name,
    gcTime: 0,
  });
  return (
    <Loaded query={models}>
      {(all) => (
        <FormScope models={all} hints={HINTS} alternatives={ALTERNATIVES}>
          {name ? (
            <Loaded query={stored}>
              {(each) => (
                <Editing key={`${props.plural}/${nameOf(each)}`} {...props} stored={each} />
              )}
            </Loaded>
          ) : (
            <Editing key={props.plural} {...props} />
          )}
        </FormScope>
      )}
    </Loaded>
  );
}

function Editing({ plural, blank, stored, children }: Props & { stored?: Stored }) {
  const [name] = useParameter("name");
  const [first] = useState(() => ({ kind: KINDS[plural].model, ...(name && { name }), ...blank }));
  const draft = useDraft(plural, stored, first);
  return <FormScope isReadOnly={draft.isReadOnly}>{children(draft)}</FormScope>;
}
