import { Button, SegmentedControl, Stack } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Lock, Workflow } from "lucide-react";
import { Link } from "react-router";

import { getting } from "@/api/queries";
import { useRights } from "@/shell/session";
import { useParameter } from "@/ui/address";
import { Card, Columns, Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";

import { ActivityCard, type Summary, Totals } from "./activity";
import { OpenIncidents } from "./incidents";
import { Buckets, Due, Failing, Waiting } from "./lists";

const PERIODS = [
  { value: "1", label: "Hour" },
  { value: "24", label: "Day" },
  { value: "168", label: "Week" },
  { value: "720", label: "Month" },
];

export default function Overview() {
  const [hours = "24", setHours] = useParameter("hours");
  const query = useQuery({
    ...getting("/v1/overview", { query: { hours: Number(hours) } }),
    placeholderData: keepPreviousData,
  });
  return (
    <Page
      title="Overview"
      actions={
        <SegmentedControl
          size="xs"
          aria-label="Period"
          data={PERIODS}
          value={hours}
          onChange={setHours}
        />
      }
    >
      <Loaded query={query}>{(summary) => <Board {...summary} />}</Loaded>
    </Page>
  );
}

function Board(summary: Summary) {
  const { creates } = useRights();
  const activities = [summary.runs, summary.jobs, summary.deliveries];
  if (!activities.some(Boolean) && !summary.openIncidents)
    return (
      <Empty
        icon={Lock}
        title="Your role shows you no history"
        advice="You can still decide the approvals that name you. An administrator can grant you more."
      >
        <Button component={Link} to="/approvals">
          Go to the approvals
        </Button>
      </Empty>
    );
  const isQuiet = activities.every(
    (each) =>
      !each?.series.some(({ finished, failed, cancelled }) => finished + failed + cancelled),
  );
  return (
    <>
      <Totals {...summary} />
      <OpenIncidents rows={summary.incidents} total={summary.openIncidents} />
      {isQuiet ? (
        <Card>
          <Empty
            icon={Workflow}
            title="Nothing has run in this period"
            advice="Throughput and durations appear here once an automation or a job has run."
          >
            {creates("automation") && (
              <Button component={Link} to="/automations">
                Build an automation
              </Button>
            )}
          </Empty>
        </Card>
      ) : (
        <ActivityCard {...summary} />
      )}
      <Columns>
        <Stack>
          <Failing rows={summary.failing} />
          <Buckets rows={summary.buckets} />
        </Stack>
        <Stack>
          <Waiting rows={summary.waiting} />
          <Due rows={summary.due} />
        </Stack>
      </Columns>
    </>
  );
}
