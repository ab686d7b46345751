import { Combobox, useCombobox } from "@mantine/core";
import { Braces } from "lucide-react";
import { use, useState } from "react";

import { preview } from "@/json/preview";
import { IconButton } from "@/ui/IconButton";

import { FormContext, type Variable } from "./context";
import classes from "./forms.module.css";

const MOST_SHOWN = 100;

export function VariableLine({ path, value }: Variable) {
  return (
    <span className={classes.variable}>
      <code>{path}</code>
      {value !== undefined && <code className={classes.sample}>{preview(value, 60)}</code>}
    </span>
  );
}

export function VariablePicker({
  label,
  onPick,
}: {
  label: string;
  onPick: (path: string) => void;
}) {
  const { variables } = use(FormContext);
  const [search, setSearch] = useState("");
  const box = useCombobox({
    onDropdownOpen: () => box.focusSearchInput(),
    onDropdownClose: () => setSearch(""),
  });
  const found = box.dropdownOpened
    ? variables.filter(({ path }) => path.toLowerCase().includes(search.toLowerCase()))
    : [];
  function pick(path: string) {
    box.closeDropdown();
    onPick(path);
  }
  return (
    <Combobox
      store={box}
      width={440}
      position="bottom-end"
      shadow="md"
      keepMounted={false}
      onOptionSubmit={pick}
    >
      <Combobox.DropdownTarget>
        <IconButton
          label={`Insert a variable into ${label}`}
          icon={Braces}
          size={26}
          onClick={() => box.toggleDropdown()}
        />
      </Combobox.DropdownTarget>
      <Combobox.Dropdown>
        <Combobox.Search
          aria-label="Search variables"
          placeholder="Search variables"
          value={search}
          onChange={({ target }) => {
            setSearch(target.value);
            requestAnimationFrame(() => box.selectFirstOption());
          }}
        />
        <Combobox.Options className={classes.options} aria-label="Variables">
          {found.slice(0, MOST_SHOWN).map((variable) => (
            <Combobox.Option key={variable.path} value={variable.path}>
              <VariableLine {...variable} />
            </Combobox.Option>
          ))}
        </Combobox.Options>
        {!found.length && (
          <Combobox.Empty>None here. A test run shows what steps give.</Combobox.Empty>
        )}
      </Combobox.Dropdown>
    </Combobox>
  );
}

/** What the variables in a text were last time. */
export function VariablePreviews({ text }: { text: string }) {
  const { variables } = use(FormContext);
  const paths = new Set(Array.from(text.matchAll(/\{\{([^{}|]*)/g), ([, path]) => path?.trim()));
  const known = variables.filter(({ path, value }) => value !== undefined && paths.has(path));
  return known.slice(0, 5).map(({ path, value }) => (
    <div key={path} className={classes.preview}>
      {text.trim() !== `{{${path}}}` && `${path} `}= {preview(value, 100)}
    </div>
  ));
}
