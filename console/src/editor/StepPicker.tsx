import { Combobox, Modal, TextInput, useCombobox } from "@mantine/core";
import { Search } from "lucide-react";
import { useEffect, useState } from "react";

import { useTools } from "@/definitions/fields";
import { FAMILIES, lookOfStep } from "@/graph/catalogue";
import { STEP_TYPES } from "@/graph/types";
import type { JsonObject } from "@/json/value";

import classes from "./editor.module.css";

const MOST_TOOLS_SHOWN = 40;

interface Choice {
  /** What the step's id is made from. */
  name: string;
  label: string;
  about: string;
  family: string;
  step: JsonObject;
}

function useChoices(search: string): Choice[] {
  const types = Object.entries(STEP_TYPES).map(([type, { label, about, family, blank }]) => ({
    name: type,
    label,
    about,
    family,
    step: { type, ...blank },
  }));
  const tools = useTools().map(({ name, description }) => ({
    name,
    label: name,
    about: description,
    family: "Tools",
    step: { type: "tool", tool: name },
  }));
  const wanted = search.trim().toLowerCase();
  const rank = ({ label }: Choice) => Number(!label.toLowerCase().startsWith(wanted));
  const fits = ({ label, about }: Choice) => `${label} ${about}`.toLowerCase().includes(wanted);
  const families = Object.keys(FAMILIES);
  return [...tools.filter(fits).slice(0, MOST_TOOLS_SHOWN), ...types.filter(fits)].sort(
    (a, b) => rank(a) - rank(b) || families.indexOf(a.family) - families.indexOf(b.family),
  );
}

interface Props {
  onPick: (name: string, step: JsonObject) => void;
  onClose: () => void;
}

export function StepPicker({ onPick, onClose }: Props) {
  const [search, setSearch] = useState("");
  const choices = useChoices(search);
  const box = useCombobox({ opened: true });
  const { selectFirstOption } = box;
  useEffect(() => void selectFirstOption(), [search, choices.length, selectFirstOption]);

  function pick(label: string) {
    const choice = choices.find((each) => each.label === label);
    if (choice) onPick(choice.name, choice.step);
  }

  return (
    <Modal opened onClose={onClose} title="Add a step" size={560} transitionProps={{ duration: 0 }}>
      <Combobox store={box} onOptionSubmit={pick}>
        <Combobox.EventsTarget withExpandedAttribute>
          <TextInput
            autoFocus
            data-autofocus
            aria-label="Search steps and tools"
            placeholder="Search steps and tools"
            leftSection={<Search size={15} />}
            value={search}
            onChange={({ target }) => setSearch(target.value)}
            onKeyDown={({ key }) => key === "Escape" && onClose()}
          />
        </Combobox.EventsTarget>
        <Combobox.Options className={classes.choices} aria-label="Steps and tools">
          {[...Map.groupBy(choices, ({ family }) => family)].map(([family, members]) => (
            <Combobox.Group key={family} label={family}>
              {members.map(({ label, about, step }) => {
                const look = lookOfStep(step);
                return (
                  <Combobox.Option key={label} value={label} className={classes.choice}>
                    <span className="tile" data-tone={look.tone}>
                      <look.icon size={18} />
                    </span>
                    <div>
                      <strong>{label}</strong>
                      <span>{about.replaceAll("`", "")}</span>
                    </div>
                  </Combobox.Option>
                );
              })}
            </Combobox.Group>
          ))}
        </Combobox.Options>
        {!choices.length && (
          <Combobox.Empty>
            Nothing matches. A toolset adds the tools of any OpenAPI document or MCP server.
          </Combobox.Empty>
        )}
      </Combobox>
    </Modal>
  );
}
