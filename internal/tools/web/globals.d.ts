// What Go's wasm_exec.js declares.

declare class Go {
  env: Record<string, string>;
  importObject: WebAssembly.Imports;
  exit: (status: number) => void;
  exited: boolean;
  run(instance: WebAssembly.Instance): Promise<void>;
}

declare var fs: object;
declare var process: { cwd(): string };

// What the page and package solo say to each other. See solo/page_js.go.

/** Takes a report as it is written. */
interface ReportSink {
  add(bytes: Uint8Array<ArrayBuffer>): void;
  done(fileName: string): void;
  fail(why: string): void;
}

declare var reprise: {
  /** The game must not start. It only offers its report. */
  onlyReport: boolean;
  offerReport(write: (sink: ReportSink) => void): void;
};
