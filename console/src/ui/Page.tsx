import { Anchor, DataList, Group, Paper, Stack, Tabs, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { useParameter } from "./address";
import classes from "./Page.module.css";

export interface Tab {
  name: string;
  label: string;
  content: ReactNode;
  /** It takes the whole window, and scrolls its own parts. */
  fills?: boolean;
}

interface Props {
  title: string;
  parent?: { label: string; to: string };
  about?: ReactNode;
  badges?: ReactNode;
  actions?: ReactNode;
  /** Stands between the heading and the content. */
  banner?: ReactNode;
  /** The one that is open is part of the address. */
  tabs?: (Tab | false)[];
  children?: ReactNode;
}

export function Page({ title, parent, about, badges, actions, banner, children, ...props }: Props) {
  useDocumentTitle(`${title} · Stepwell`);
  const [wanted, setTab] = useParameter("tab");
  const tabs = props.tabs?.filter((each) => each !== false) ?? [];
  const tab = tabs.find(({ name }) => name === wanted) ?? tabs[0];
  const content = tab?.fills ? (
    tab.content
  ) : (
    <Stack className={classes.content}>{tab?.content ?? children}</Stack>
  );
  return (
    <Tabs
      className={classes.page}
      value={tab?.name ?? null}
      onChange={(name) => setTab(name === tabs[0]?.name ? null : name)}
    >
      <div className={classes.heading}>
        <Group justify="space-between" py={12} mih={60}>
          <div>
            <Group gap={8}>
              {parent && (
                <>
                  <Anchor component={Link} to={parent.to} c="dimmed" fz="md">
                    {parent.label}
                  </Anchor>
                  <Text c="dimmed" aria-hidden>
                    /
                  </Text>
                </>
              )}
              <Title order={1}>{title}</Title>
              {badges}
            </Group>
            {about && (
              <Text c="dimmed" component="div">
                {about}
              </Text>
            )}
          </div>
          <Group gap={8}>{actions}</Group>
        </Group>
        {tabs.length > 1 && (
          <Tabs.List className={classes.tabs}>
            {tabs.map(({ name, label }) => (
              <Tabs.Tab key={name} value={name}>
                {label}
              </Tabs.Tab>
            ))}
          </Tabs.List>
        )}
      </div>
      {banner && <div className={classes.banner}>{banner}</div>}
      {tab && tabs.length > 1 ? (
        <Tabs.Panel
          key={tab.name}
          value={tab.name}
          className={classes.body}
          tabIndex={tab.fills ? undefined : 0}
        >
          {content}
        </Tabs.Panel>
      ) : (
        <div className={classes.body} tabIndex={0}>
          {content}
        </div>
      )}
    </Tabs>
  );
}

interface CardProps {
  title?: string;
  actions?: ReactNode;
  /** For a table, which brings its own padding. */
  isFlush?: boolean;
  children: ReactNode;
}

export function Card({ title, actions, isFlush, children }: CardProps) {
  return (
    <Paper component="section" withBorder className={classes.card} aria-label={title}>
      {title && (
        <Group justify="space-between" px="md" pt={12} pb={isFlush ? 8 : 0}>
          <Title order={2}>{title}</Title>
          <Group gap={8}>{actions}</Group>
        </Group>
      )}
      {isFlush ? children : <Stack p="md">{children}</Stack>}
    </Paper>
  );
}

/** Labels and their values. Those with no value are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <DataList size="sm" labelWidth={130} gap={8} className={classes.facts}>
      {Object.entries(of)
        .filter(([, value]) => value != null && value !== false && value !== "")
        .map(([label, value]) => (
          <DataList.Item key={label}>
            <DataList.ItemLabel>{label}</DataList.ItemLabel>
            <DataList.ItemValue>{value}</DataList.ItemValue>
          </DataList.Item>
        ))}
    </DataList>
  );
}

/** Two columns where there is room for them. */
export function Columns({ children }: { children: ReactNode }) {
  return <div className={classes.columns}>{children}</div>;
}
