import { use } from "react";

import { api } from "@/api/client";
import { FormContext } from "@/forms/context";
import type { Models, Schema } from "@/forms/schema";

export const gettingModels = {
  queryKey: ["/schema.json"],
  queryFn: async (): Promise<Models> => ((await api.get("/schema.json")) as Schema).$defs ?? {},
  staleTime: Infinity,
};

/** The schema of a definition, or of a part of one, by its name. */
export function useModel(model: string): Schema {
  return { ...use(FormContext).models[model], model };
}
