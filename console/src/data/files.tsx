/** What storage, projects and databases share for moving files. */
import { FileInput } from "@mantine/core";
import { Upload } from "lucide-react";
import { useState } from "react";

import { ApiError } from "@/api/client";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import type { Schema } from "@/forms/schema";

interface Props<Options> {
  label: string;
  about?: string;
  schema: Schema;
  isPrimary?: boolean;
  upload: (file: File, options: Options) => Promise<unknown>;
}

export function UploadAction<Options>({ upload, isPrimary, ...form }: Props<Options>) {
  const [file, setFile] = useState<File | null>(null);
  return (
    <FormAction<Options>
      {...form}
      icon={Upload}
      button={isPrimary ? PRIMARY : undefined}
      submit={async (options) => {
        if (!file) throw new ApiError("Choose a file.", 422);
        await upload(file, options);
        setFile(null);
      }}
    >
      <FileInput
        label="File"
        placeholder="Choose a file"
        withAsterisk
        value={file}
        onChange={setFile}
      />
    </FormAction>
  );
}

/** A path that is left out, or is a folder's, is completed with the file's own name. */
export function pathFor(file: File, path = ""): string {
  return !path || path.endsWith("/") ? path + file.name : path;
}

export const PATH: Schema = {
  type: "string",
  description: "Left empty, it is the file's name. A file that is already there is replaced.",
};
