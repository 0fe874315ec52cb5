// What src/html/*.c tells the page. A null stands for unknown. Counts and times of a shape are per launch.
// The scripts of this folder share one scope, since the page holds them in one element.

type Size = [x: number, y: number, z: number];

/** The part "overview-0": the JSON report without its kernels, and more. */
interface Overview {
  version: string;
  engine: "cpu" | "gpu" | null;
  gpu: string | null;
  runs: { command: string[]; exit_status: number | null }[];
  notes: { level: "info" | "warning" | "fault" | "refusal"; message: string; kernels: string[] }[];
  timeline?: RunTimes | null;
  sweep?: Sweep;
  /** The longest first. A kernel's number is its position here. */
  kernels: KernelRow[];
  findings: Finding[];
  finding_count: number;
  /** With no path, a file is a module's PTX. */
  files: { name: string; path: string | null; has_text: boolean }[];
  gpus: { name: string; calibrated: boolean }[];
  lessons: Record<string, { summary: string; why: string; before: string | null; after: string | null } | undefined>;
  terms: { units: Term[]; stalls: Term[]; counts: string[] };
}

interface Term {
  name: string;
  words: string;
}

interface RunTimes {
  /** Null if the GPU did nothing. */
  verdict: string | null;
  summary: string;
  span_ns: number;
  bound_ns: Record<string, number>;
  utilisation: number | null;
  overlap: number | null;
  concurrency: number | null;
  copies: { direction: string; memory: string; count: number; bytes: number; time_ns: number }[];
  calls: { name: string; count: number; time_ns: number }[];
  ranks: { rank: number; work_ns: number; mpi_ns: number; busy_ns: number }[];
  ranges: { name: string; count: number; launches: number; host_ns: number; kernel_ns: number }[];
}

interface Sweep {
  axis: string;
  runs: { label: string; x: number | null; profile: string; time_ns: number; shortfall: string | null }[];
  kernels: { label: string; runs: (SweepCell | null)[] }[];
}

interface SweepCell {
  total_ns: number | null;
  grid: Size;
  block: Size;
  occupancy: number | null;
  gflops: number | null;
  dram_gbs: number | null;
  bound: string | null;
  finding: string | null;
}

/** Its time is of all launches; the rest is of its first shape. */
interface KernelRow {
  name: string;
  full_name: string;
  launches: number;
  shapes: number;
  time_ns: number | null;
  grid: Size;
  block: Size;
  occupancy: number | null;
  bound: string | null;
  gflops: number | null;
  intensity: number | null;
}

interface Finding {
  rule: string;
  kernel: number | null;
  shape: number;
  file: number | null;
  line: number | null;
  source: string | null;
  evidence: string;
  fix: string;
  speedup: number | null;
  /** Of all the kernel's lines that have this fix. */
  joint_speedup: number | null;
  saved_ns: number | null;
  /** Whether the gain depends on the data or on a rewrite. */
  rough: boolean;
  minor: boolean;
  warp: Warp | null;
}

/** One request. Its cost is in sectors or, where it has passes, in passes through the banks. */
interface Warp {
  verb: "reads" | "writes" | "updates";
  mnemonic: string;
  size: number;
  cost: number;
  ideal: number;
  base: string;
  /** By lane, in bytes from the base; null for a lane that takes no part. */
  offsets: (number | null)[];
  passes: number[] | null;
}

/** The part "kernel-N". Each item of `ptx` is an instruction, after a line for each of its labels. */
interface KernelPart {
  ptx: string[];
  shapes: Shape[];
}

type Curve = [value: number, occupancy: number][];

interface Shape {
  grid: Size;
  block: Size;
  launches: number;
  time_ns: number | null;
  time_source: "modelled" | "measured";
  gpu: string | null;
  registers: number | null;
  shared_bytes: number | null;
  occupancy: number | null;
  occupancy_limit: string | null;
  curves: { threads: Curve; registers: Curve; shared: Curve } | null;
  sampled: boolean;
  /** As Overview.gpus. */
  predictions: Prediction[];
  counted?: Counted;
}

/** Lists of numbers follow Overview.terms. */
interface Counted {
  /** The one that the model took: the default, if the table lacks the shape's. */
  gpu: string;
  limiter: Limiter;
  roofline: Roofline;
  memory: Memory;
  counts: number[];
  lines: Line[];
  rows: InstructionRow[];
  accesses: Access[];
}

interface Limiter {
  bound: "compute" | "memory" | "latency";
  unit: number;
  shares: number[];
  launch_ns: number;
  body_ns: number;
  tail_ns: number;
  waves: number;
  achieved_occupancy: number | null;
}

interface Roofline {
  precision: string | null;
  gflops: number;
  peak_gflops: number;
  levels: { name: "l1" | "l2" | "dram"; intensity: number | null; gbs: number; peak_gbs: number }[];
}

type Memory = Record<`${"shared" | "l1" | "l2" | "dram"}_${"read" | "written"}` | "footprint", number> & {
  source: string;
  l1_hit_rate: number | null;
  l2_hit_rate: number | null;
};

interface Prediction {
  time_ns?: [value: number, low: number | null, high: number | null];
  power_w?: number | null;
  bound?: string | null;
  basis?: string;
  /** Why there is no time. */
  reason?: string;
}

interface Place {
  file: number;
  line: number;
}

interface Line extends Place {
  /** Shares of all the warps' time. */
  stalls: number[];
  counts: number[];
  /** Of its loads, when the launch finds the caches empty. */
  hits?: [l1: number, l2: number | null];
}

/** `at` is a position in KernelPart.ptx. */
type InstructionRow = [at: number, file: number, line: number, warps: number, lanes: number, share: number];

interface Access {
  at: number;
  requests: number;
  cost: number;
  ideal: number;
  warp: Warp;
}

/** The part "tracks-0". src/html/spans.c describes "spans-0". */
interface TracksPart {
  processes: { pid: number | null; rank: number | null; program: string | null }[];
  tracks: Track[];
  labels: SpanLabel[];
  host_grain_ns: number;
  device_grain_ns: number;
}

interface Track {
  process: number;
  kind: "ranges" | "calls" | "stream" | "migrations";
  device: number | null;
  /** Null for all the threads or streams that have no track of their own. */
  owner: number | null;
  /** How many spans each has. */
  rows: number[];
}

interface SpanLabel extends Partial<Place> {
  kind: string;
  kernel?: number;
  name?: string;
  grid?: Size;
  block?: Size;
  direction?: string;
  memory?: string;
}

/** Where a link leads. With no kernel, to a line of host code. */
interface Target extends Partial<Place> {
  kernel?: number;
  shape?: number;
  at?: number;
}

/** A kernel in one shape: what the lower half of the page is about. */
interface Subject {
  report: Overview;
  number: number;
  shapeNumber: number;
  ptx: string[];
  shape: Shape;
}

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => void)>;

/** Debian ships D3 without its types. */
declare const d3: any;
