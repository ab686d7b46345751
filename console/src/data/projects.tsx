import { FolderOpen } from "lucide-react";

import { api, urlOf } from "@/api/client";
import type { KindPages, Saved } from "@/definitions/DefinitionPage";
import { IN_ROW } from "@/forms/FormAction";
import { objectOf } from "@/forms/schema";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { DownloadButton } from "@/ui/DownloadButton";
import { List } from "@/ui/List";
import { Time } from "@/ui/Time";
import { bytes } from "@/ui/words";

import { PATH, pathFor, UploadAction } from "./files";

const FILE = "/v1/projects/{name}/files/{path}";

function Files({ name }: Saved) {
  const mayChange = useRights().may("write", "project", name);
  return (
    <List
      route="/v1/projects/{name}/files"
      request={{ path: { name } }}
      filters={[{ name: "path", label: "Folder or file" }]}
      tools={
        mayChange && (
          <UploadAction<{ path?: string }>
            label="Upload a file"
            schema={objectOf({ path: PATH })}
            upload={(file, { path }) =>
              api.put(FILE, { path: { name, path: pathFor(file, path) }, body: file })
            }
          />
        )
      }
      columns={{
        Path: ({ path }) => path,
        Size: ({ size }) => bytes(size),
        Type: ({ mime }) => mime,
        Saved: ({ createdAt }) => <Time at={createdAt} />,
      }}
      actions={({ path }) => (
        <>
          <DownloadButton {...IN_ROW} url={urlOf(FILE, { path: { name, path } })} />
          {mayChange && (
            <Action
              {...IN_ROW}
              label="Delete"
              confirm={`${path} cannot be had back.`}
              run={() => api.delete(FILE, { path: { name, path } })}
            />
          )}
        </>
      )}
      empty={{
        icon: FolderOpen,
        title: "No files yet",
        advice: "Upload one here, or save one with a Project files step.",
      }}
    />
  );
}

export const projects: KindPages = {
  plural: "projects",
  columns: { "Shared with": ({ shared }) => (shared ? "Everyone" : "Nobody") },
  tabs: { Files },
  opensOnContent: true,
};
