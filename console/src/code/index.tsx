/** The code editor is large, so it is fetched when one is first shown. */
import { lazy, Suspense } from "react";

import { Loading } from "@/ui/states";

import type { ComparisonProps } from "./Comparison";
import type { EditorProps } from "./Editor";

const Editor = lazy(() => import("./Editor"));
const Comparison = lazy(() => import("./Comparison"));

export function CodeEditor(props: EditorProps) {
  return (
    <Suspense fallback={<Loading />}>
      <Editor {...props} />
    </Suspense>
  );
}

export function Diff(props: ComparisonProps) {
  return (
    <Suspense fallback={<Loading />}>
      <Comparison {...props} />
    </Suspense>
  );
}
