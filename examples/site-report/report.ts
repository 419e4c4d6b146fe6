/** What a log adds up to: all that the workbook and the PDF are drawn from. */
export interface Report {
  log: string;
  requests: number;
  visitors: number;
  bytes: number;
  skippedLines: number;
  /** Whatever bears on the count of visitors. */
  notes: string[];
  /** The days that had traffic, earliest first. */
  days: Day[];
  pages: Ranked[];
  assets: Ranked[];
  referrers: Ranked[];
  referringSites: Ranked[];
  /** True if there were too many different URLs to keep, so that the rankings may undercount. */
  approximate: boolean;
  statuses: StatusCount[];
  funnel: FunnelStep[];
}

export interface Day {
  day: string;
  requests: number;
  visitors: number;
  bytes: number;
}

export interface Ranked {
  name: string;
  requests: number;
}

export interface StatusCount {
  status: number;
  requests: number;
}

export interface FunnelStep {
  step: string;
  visitors: number;
}
