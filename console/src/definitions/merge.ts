import {
  asObject,
  asText,
  isObject,
  isSame,
  type Json,
  type JsonObject,
  objectOf,
} from "@/json/value";

type Value = Json | undefined;

class Clash extends Error {}

/** Both sets of changes to `base`, or undefined if they touch the same thing. */
export function merge(
  base: JsonObject,
  mine: JsonObject,
  theirs: JsonObject,
): JsonObject | undefined {
  try {
    return asObject(merged(base, mine, theirs));
  } catch (error) {
    if (error instanceof Clash) return undefined;
    throw error;
  }
}

function merged(base: Value, mine: Value, theirs: Value): Value {
  if (isSame(base, mine) || isSame(mine, theirs)) return theirs;
  if (isSame(base, theirs)) return mine;
  if (isObject(mine) && isObject(theirs)) return mergedKeys(asObject(base), mine, theirs);
  const [was, my, their] = [base, mine, theirs].map(byId);
  if (!was || !my || !their) throw new Clash();
  // A step's place says what it follows, so only one side may have added, removed or moved any.
  const order = isSame([...was.keys()], [...my.keys()])
    ? their
    : isSame([...was.keys()], [...their.keys()])
      ? my
      : undefined;
  if (!order) throw new Clash();
  const steps = mergedKeys(
    Object.fromEntries(was),
    Object.fromEntries(my),
    Object.fromEntries(their),
  );
  return [...order.keys()].map((id) => steps[id] ?? null);
}

function mergedKeys(base: JsonObject, mine: JsonObject, theirs: JsonObject): JsonObject {
  const entries = [...new Set([...Object.keys(theirs), ...Object.keys(mine)])].map(
    (key) => [key, merged(base[key], mine[key], theirs[key])] as const,
  );
  return objectOf(entries.filter((entry): entry is [string, Json] => entry[1] !== undefined));
}

/** For a list whose members each have an id of their own. */
function byId(list: Value): Map<string, Json> | undefined {
  if (!Array.isArray(list)) return undefined;
  const members = new Map(list.map((each) => [asText(asObject(each).id), each]));
  return members.size === list.length && !members.has("") ? members : undefined;
}
