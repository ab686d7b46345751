import "@mantine/charts/styles.layer.css";

import { BarChart, LineChart } from "@mantine/charts";
import { Paper, SegmentedControl, SimpleGrid, Text } from "@mantine/core";

import type { Answer } from "@/api/types";
import { useParameter } from "@/ui/address";
import { Card, Columns } from "@/ui/Page";
import { duration } from "@/ui/words";

export type Summary = Answer<"get", "/v1/overview">;
type Activity = NonNullable<Summary["runs"]>;

const KINDS = [
  { value: "runs", label: "Runs" },
  { value: "jobs", label: "Jobs" },
  { value: "deliveries", label: "Webhooks" },
] as const;

const ENDINGS = [
  { name: "finished", label: "Finished", color: "teal.6" },
  { name: "failed", label: "Failed", color: "red.6" },
  { name: "cancelled", label: "Cancelled", color: "gray.5" },
];
const DURATIONS = [
  { name: "medianSeconds", label: "Median", color: "brand.5" },
  { name: "p95Seconds", label: "95th percentile", color: "orange.6" },
];

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const ended = (activity: Activity, as: "finished" | "failed") =>
  sum(activity.series.map((point) => point[as]));

export function Totals(summary: Summary) {
  const total = (of: (activity: Activity) => number) =>
    sum(KINDS.map(({ value }) => summary[value]).map((each) => (each ? of(each) : 0)));
  const failed = total((each) => ended(each, "failed"));
  const totals = {
    Finished: total((each) => ended(each, "finished")),
    Failed: failed,
    "Processing now": total((each) => each.processing),
    "Waiting now": total((each) => each.waiting),
    Scheduled: total((each) => each.scheduled),
  };
  return (
    <SimpleGrid cols={{ base: 2, sm: 5 }}>
      {Object.entries(totals).map(([label, number]) => (
        <Paper key={label} withBorder px="md" py="sm">
          <Text c="dimmed">{label}</Text>
          <Text
            fz={26}
            fw={600}
            lh={1.3}
            c={label === "Failed" && failed ? "var(--red)" : undefined}
          >
            {number.toLocaleString()}
          </Text>
        </Paper>
      ))}
    </SimpleGrid>
  );
}

export function ActivityCard(summary: Summary) {
  const kinds = KINDS.filter(({ value }) => summary[value]);
  const [wanted, setKind] = useParameter("of");
  const busy = kinds.find(({ value }) =>
    summary[value]?.series.some(({ finished, failed }) => finished + failed),
  );
  const kind = (kinds.find(({ value }) => value === wanted) ?? busy ?? KINDS[0]).value;
  const clock = new Intl.DateTimeFormat(
    undefined,
    summary.stepSeconds > 3600
      ? { month: "short", day: "numeric", hour: "numeric" }
      : { timeStyle: "short" },
  );
  const chart = {
    h: 210,
    data:
      summary[kind]?.series.map((point) => ({ ...point, at: clock.format(new Date(point.at)) })) ??
      [],
    dataKey: "at",
    withLegend: true,
    legendProps: { verticalAlign: "bottom", height: 30 },
    tickLine: "none",
    gridColor: "var(--line)",
    xAxisProps: { minTickGap: 40 },
  } as const;
  return (
    <Columns>
      <Card
        title="Throughput"
        actions={
          <SegmentedControl
            size="xs"
            my={-4}
            aria-label="Of"
            data={kinds}
            value={kind}
            onChange={setKind}
          />
        }
      >
        <BarChart
          {...chart}
          type="stacked"
          series={ENDINGS}
          yAxisProps={{ allowDecimals: false, width: 40 }}
          barChartProps={{ title: "Throughput" }}
        />
      </Card>
      <Card title="Duration of those that finished">
        <LineChart
          {...chart}
          series={DURATIONS}
          curveType="linear"
          valueFormatter={duration}
          yAxisProps={{ width: 72 }}
          lineChartProps={{ title: "Duration" }}
        />
      </Card>
    </Columns>
  );
}
