import { type ComponentType, createElement, use } from "react";

import { asList, isObject, type Json } from "@/json/value";

import { ChoiceField, ChoicesField, SwitchField, TimeField, WordsField } from "./choices";
import { ListField, MapField } from "./collections";
import { ConditionField } from "./ConditionField";
import { type FieldProps, FormContext } from "./context";
import { GroupField } from "./Fields";
import { isCondition, type Models, resolve, type Schema } from "./schema";
import { NumberField, TextField, ValueField } from "./texts";

/** The input that suits a schema. */
export function Field({ widget, ...props }: FieldProps & { widget?: ComponentType<FieldProps> }) {
  const { models } = use(FormContext);
  const schema = resolve(props.schema, models);
  return createElement(widget ?? widgetFor(schema, props.value, models), { ...props, schema });
}

/** A value that is not of its schema's type, such as a variable for a list, is shown as it is. */
function widgetFor(
  schema: Schema,
  value: Json | undefined,
  models: Models,
): ComponentType<FieldProps> {
  const ifItFits = (fits: boolean, widget: ComponentType<FieldProps>) =>
    value == null || fits ? widget : ValueField;
  if (isCondition(schema)) return ConditionField;
  if (schema.enum) return ifItFits(schema.enum.includes(value ?? null), ChoiceField);
  switch (schema.type) {
    case "string":
      return schema.format === "local-time" ? TimeField : TextField;
    case "integer":
    case "number":
      return NumberField;
    case "boolean":
      return ifItFits(typeof value === "boolean", SwitchField);
    case "object":
      return ifItFits(isObject(value), schema.properties ? GroupField : MapField);
    case "array": {
      const items = resolve(schema.items ?? {}, models);
      const areWords = asList(value).every((each) => typeof each === "string");
      if (items.enum) return ifItFits(Array.isArray(value), ChoicesField);
      return ifItFits(
        Array.isArray(value),
        items.type === "string" && areWords ? WordsField : ListField,
      );
    }
    default:
      return ValueField;
  }
}
