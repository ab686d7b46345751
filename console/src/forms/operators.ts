import { plainPreview } from "@/json/preview";
import { asList, asObject, asText, type Json } from "@/json/value";

export const OPERATORS: Record<string, string> = {
  eq: "equals",
  ne: "does not equal",
  gt: "is more than",
  gte: "is at least",
  lt: "is less than",
  lte: "is at most",
  in: "is one of",
  notIn: "is none of",
  contains: "contains",
  notContains: "does not contain",
  startsWith: "starts with",
  endsWith: "ends with",
  regex: "matches the pattern",
  notRegex: "does not match the pattern",
  empty: "is empty",
  notEmpty: "is not empty",
  exists: "exists",
  notExists: "does not exist",
  before: "is before",
  after: "is after",
  lengthEq: "has the length",
  lengthGt: "is longer than",
  lengthLt: "is shorter than",
};

export function takesValue(operator: string): boolean {
  return !["empty", "notEmpty", "exists", "notExists"].includes(operator);
}

export function conditionInWords(value: Json | undefined): string {
  const condition = asObject(value);
  if (condition.not) return `not (${conditionInWords(condition.not)})`;
  const combinator = ["and", "or"].find((key) => key in condition);
  if (combinator) {
    const member = (each: Json) =>
      "field" in asObject(each) ? conditionInWords(each) : `(${conditionInWords(each)})`;
    return asList(condition[combinator]).map(member).join(` ${combinator} `);
  }
  if (!condition.field) return "";
  return [
    asText(condition.field),
    OPERATORS[asText(condition.op)],
    plainPreview(condition.value, 40),
  ]
    .join(" ")
    .trim();
}
