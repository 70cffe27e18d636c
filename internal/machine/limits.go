package machine

import "time"

// The machine's limits. Those that shape a step are part of what a log means.
const (
	maxStepMessages = 250_000   // messages in one step
	maxStepBytes    = 128 << 20 // payload bytes in one step
	maxQueryDepth   = 100       // queries asked from within queries
	maxSpawnDepth   = 10_000    // generations of components spawned by each other's start-up hooks
	maxNesting      = 100_000   // Register and Destroy hooks called from within each other
	maxComponents   = 5_000_000 // in the table, running or not
	maxSceneName    = 1024      // bytes
	maxJobs         = 1024      // scene changes, saves and loads that wait their turn
	maxLoadedScenes = 1024
	maxLoadedNames  = 100_000 // bytes, as JSON, since each scene event lists them
	maxPausers      = 1_000_000
	maxTaskResult   = 768 << 20 // bytes, and so the state that one slot can hold
	maxTickRate     = 10_000
	maxTimers       = 2_000_000
	maxTasks        = 100_000
	maxPending      = 100_000 // deferred replies
	maxProcesses    = 256
	maxHandled      = 10_000  // topics that one process declares
	maxBacklog      = 1 << 20 // messages that a guest puts off during a scene change or load
	maxLateTicks    = 5       // ticks run back to back after a stall; the rest are dropped

	maxUnapplied = 10_000 // inputs that one recovery names; the rest are counted
)

// The host's budget is within maxTaskResult, and leaves some of that for state
// that grows. A keyframe in the middle of a load holds two games, and the step
// of a load a slot and a capture: block.MaxWeight has room for either.
// A guest's is within a batch, in which it sends its keyframes.
var (
	hostBudget  = budget{full: 512 << 20, brim: 640 << 20, slack: 64 << 20}
	guestBudget = budget{full: 192 << 20, brim: 224 << 20, slack: 16 << 20}
)

const (
	defaultTickRate        = 60
	defaultAutosaveEvery   = 5 * time.Minute
	defaultBarrierDeadline = 10 * time.Second
	minTimerRepeat         = time.Millisecond
	maxTimerSpan           = 100 * 365 * 24 * time.Hour
	storeDeadline          = 10 * time.Minute // for reading or writing a slot, and for loading a scene
)
