import { HardDrive, Pencil, Trash2, Undo2 } from "lucide-react";

import { api, urlOf } from "@/api/client";
import { useGet } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { FormAction, IN_ROW } from "@/forms/FormAction";
import { objectOf } from "@/forms/schema";
import { JsonView } from "@/json/JsonView";
import { asObject, encode, type JsonObject } from "@/json/value";
import { useRights, useSession } from "@/shell/session";
import { Action } from "@/ui/Action";
import { usePathPart } from "@/ui/address";
import { Copyable } from "@/ui/Copy";
import { DownloadButton } from "@/ui/DownloadButton";
import { DELETED } from "@/ui/Filters";
import { Related } from "@/ui/links";
import { List } from "@/ui/List";
import { Card, Columns, Facts, Page } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { exactTime, Time } from "@/ui/Time";
import { bytes } from "@/ui/words";

import { PATH, pathFor, UploadAction } from "./files";

type Entry = Schemas["EntryView"];

const SETTINGS = {
  metadata: { type: "object", description: "Events about the file carry it." },
  retention: { type: "number", description: "Seconds from now until it is deleted." },
};

const contentOf = ({ id, version }: Entry) =>
  urlOf("/v1/storage/{id}/content", { path: { id }, query: { version } });

export function Storage() {
  const upload = useRights().may("write", "storage") && (
    <UploadAction<{ path?: string; metadata?: JsonObject; retention?: number }>
      label="Upload a file"
      isPrimary
      schema={objectOf({ path: PATH, ...SETTINGS })}
      upload={(file, { path, metadata, retention }) =>
        api.post("/v1/storage", {
          query: { path: pathFor(file, path), metadata: metadata && encode(metadata), retention },
          body: file,
        })
      }
    />
  );
  return (
    <Page
      title="Storage"
      about="Files with versions. Each change to one is an event."
      actions={upload}
    >
      <List
        route="/v1/storage"
        filters={[{ name: "prefix", label: "Path begins with" }, DELETED]}
        link={({ id }) => `/storage/${id}`}
        columns={{
          Path: ({ path }) => path,
          Size: ({ size }) => bytes(size),
          Type: ({ mimeType }) => mimeType,
          Version: ({ version }) => version,
          Owner: ({ owner }) => owner,
          Saved: ({ createdAt }) => <Time at={createdAt} />,
        }}
        empty={{
          icon: HardDrive,
          title: "No files yet",
          advice: "Upload one here, or write one from a job with api.storage.",
        }}
      />
    </Page>
  );
}

export function EntryPage() {
  const query = useGet("/v1/storage/{id}", { path: { id: usePathPart("id") } });
  return <Loaded query={query}>{(entry) => <Details {...entry} />}</Loaded>;
}

function Details(entry: Entry) {
  const { id, path, owner, metadata, deletedAt, expiresAt } = entry;
  const request = { path: { id } };
  const { account } = useSession();
  const mayChange = useRights().may("write", "storage", path) || owner === account.name;
  const actions = deletedAt ? (
    mayChange && (
      <Action
        label="Restore"
        icon={Undo2}
        run={() => api.post("/v1/storage/{id}/restore", request)}
      />
    )
  ) : (
    <>
      {mayChange && (
        <Action label="Delete" icon={Trash2} run={() => api.delete("/v1/storage/{id}", request)} />
      )}
      {mayChange && (
        <FormAction<Schemas["FileSettings"]>
          label="Edit"
          verb="Save"
          icon={Pencil}
          schema={objectOf(SETTINGS)}
          initial={{ metadata: asObject(metadata) }}
          submit={(body) =>
            api.patch("/v1/storage/{id}", { ...request, body: { metadata: {}, ...body } })
          }
        />
      )}
      <DownloadButton url={contentOf(entry)} variant="filled" />
    </>
  );
  return (
    <Page
      title={path}
      parent={{ label: "Storage", to: "/storage" }}
      badges={deletedAt && <Tag>Deleted</Tag>}
      actions={actions}
    >
      <Columns>
        <Card title="Details">
          <Facts
            of={{
              ID: <Copyable label="id" text={id} />,
              Size: bytes(entry.size),
              Type: entry.mimeType,
              "SHA-256": <code>{entry.sha256}</code>,
              Owner: owner,
              Origin: <Related to={entry.cause} />,
              Expires: expiresAt ? exactTime(expiresAt) : "Never",
            }}
          />
        </Card>
        <Card title="Metadata and statistics">
          <JsonView value={{ metadata, statistics: entry.statistics }} />
        </Card>
      </Columns>
      <List
        title="Versions"
        route="/v1/storage/{id}/versions"
        request={request}
        columns={{
          Version: ({ version }) => version,
          Size: ({ size }) => bytes(size),
          Saved: ({ createdAt }) => <Time at={createdAt} />,
        }}
        actions={(version) => !deletedAt && <DownloadButton {...IN_ROW} url={contentOf(version)} />}
        empty={{ title: "No versions", advice: "Upload the file again." }}
      />
    </Page>
  );
}
