/** A tool's icon, which its integration chooses and the server's schema tells. */
import { useQuery } from "@tanstack/react-query";
import {
  Database,
  File,
  Globe,
  Image,
  type LucideIcon,
  type LucideProps,
  Mail,
  MessageSquare,
  Webhook,
  Wrench,
} from "lucide-react";
import { createElement, forwardRef } from "react";

import { gettingModels } from "@/definitions/models";

const ICONS: Record<string, LucideIcon> = {
  chat: MessageSquare,
  database: Database,
  file: File,
  image: Image,
  mail: Mail,
  web: Globe,
};

/** A tool keeps its component, so that React does not mount the icon anew at each render. */
const components = new Map<string, LucideIcon>([
  ["http", Globe],
  ["webhook.send", Webhook],
]);

export function iconOfTool(tool: string): LucideIcon {
  const component =
    components.get(tool) ??
    forwardRef<SVGSVGElement, Omit<LucideProps, "ref">>(function ToolIcon(props, ref) {
      const chosen = useQuery(gettingModels).data?.ToolStep?.properties?.tool?.["x-icons"]?.[tool];
      return createElement(ICONS[chosen ?? ""] ?? Wrench, { ...props, ref });
    });
  components.set(tool, component);
  return component;
}
