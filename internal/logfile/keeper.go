package logfile

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise/reprise/eventlog"
)

// Only whole logs are removed, so under a retention limit a log rolls over when it
// has taken a share of that limit.
const (
	logsInLimit = 4
	// A keeper frees one part in spareShare more than it must, so that it seldom has to.
	spareShare = 16
)

// Keeper holds a folder's logs to a retention while one of them is being written.
// It is safe for concurrent use. A nil Keeper keeps all.
type Keeper struct {
	dir    string
	keep   eventlog.Retention
	report func(removed []string, err error)

	mu      sync.Mutex
	started bool
	room    int64 // by how much the logs may grow before it looks again
}

// NewKeeper returns a keeper that tells report what each pruning did. It removes
// nothing before [Keeper.Prune] is first called: until a session has started, the
// next may have to go back to the one before.
func NewKeeper(dir string, keep eventlog.Retention, report func(removed []string, err error)) *Keeper {
	if keep == (eventlog.Retention{}) {
		return nil
	}
	return &Keeper{dir: dir, keep: keep, report: report}
}

// Prune removes the logs that are past the retention.
func (k *Keeper) Prune() { k.pruneFor(func() int64 { return 0 }) }

// PruneForCopy is Prune for a folder into which another's new log is about to be copied.
func (k *Keeper) PruneForCopy() { k.pruneFor(func() int64 { return k.maxSize() * 3 / 2 }) }

func (k *Keeper) pruneFor(growth func() int64) {
	if k != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.started = true
		k.prune(growth())
	}
}

// makeRoom must come before the logs grow by so many bytes.
func (k *Keeper) makeRoom(growth int64) {
	if k == nil || k.keep.Bytes <= 0 {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.room -= growth; k.room < 0 && k.started {
		k.prune(growth + k.keep.Bytes/spareShare)
		k.room = max(k.room-growth, k.keep.Bytes/spareShare) // what outranks the limit may be in the way
	}
}

func (k *Keeper) prune(growth int64) {
	keep := k.keep
	_, others := sizeOfFolder(k.dir)
	if keep.Bytes > 0 && growth > 0 {
		keep.Bytes = max(keep.Bytes-growth-others, 1)
	}
	k.report(Prune(k.dir, keep))
	logs, others := sizeOfFolder(k.dir)
	k.room = k.keep.Bytes - logs - others - k.keep.Bytes/spareShare
}

// sizeOfFolder returns how much the sessions' logs take, and their sidecars.
func sizeOfFolder(dir string) (logs, sidecars int64) {
	size := func(path string) int64 {
		if stat, err := os.Stat(path); err == nil {
			return stat.Size()
		}
		return 0
	}
	paths, _, _ := listLogs(dir) // Prune has reported any trouble
	for _, path := range paths {
		logs += size(path)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == sidecarExt {
			sidecars += size(filepath.Join(dir, entry.Name()))
		}
	}
	return logs, sidecars
}

// maxSize returns the length at which a log must roll over, or 0.
func (k *Keeper) maxSize() int64 {
	if k == nil || k.keep.Bytes <= 0 {
		return 0
	}
	return min(k.keep.Bytes/logsInLimit+1, DefaultMaxSize)
}

// outlives reports whether a log that spans so much time must roll over.
func (k *Keeper) outlives(span time.Duration) bool {
	return k != nil && k.keep.Age > 0 && span >= k.keep.Age/logsInLimit
}
