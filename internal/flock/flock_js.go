package flock

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"
	"time"
)

// A page has its files to itself, so a lock need only hold within this process.
var (
	mu      sync.Mutex
	holders = map[string]int{} // by path: how many share the lock, or else exclusive
)

const exclusive = -1

// Flock is a lock on a path. Its methods are those of github.com/gofrs/flock.
type Flock struct {
	path string
	held int // what it has added to holders
}

// Option has no effect, since no file is opened.
type Option struct{}

// SetFlag returns an [Option].
func SetFlag(int) Option { return Option{} }

// SetPermissions returns an [Option].
func SetPermissions(fs.FileMode) Option { return Option{} }

// New returns a lock that is not yet held.
func New(path string, _ ...Option) *Flock { return &Flock{path: filepath.Join("/", path)} }

// Path returns what is locked.
func (f *Flock) Path() string { return f.path }

// TryLock takes the lock if nobody has it.
func (f *Flock) TryLock() (bool, error) { return f.try(exclusive), nil }

// TryRLock shares the lock, unless somebody has taken it.
func (f *Flock) TryRLock() (bool, error) { return f.try(1), nil }

// TryLockContext repeats TryLock until ctx ends.
func (f *Flock) TryLockContext(ctx context.Context, pause time.Duration) (bool, error) {
	return f.await(ctx, exclusive, pause)
}

// TryRLockContext repeats TryRLock until ctx ends.
func (f *Flock) TryRLockContext(ctx context.Context, pause time.Duration) (bool, error) {
	return f.await(ctx, 1, pause)
}

// Lock waits for the lock.
func (f *Flock) Lock() error {
	_, err := f.await(context.Background(), exclusive, time.Millisecond)
	return err
}

// Unlock lets go of the lock, if it is held.
func (f *Flock) Unlock() error {
	mu.Lock()
	defer mu.Unlock()
	if holders[f.path] -= f.held; holders[f.path] == 0 {
		delete(holders, f.path)
	}
	f.held = 0
	return nil
}

// Close is Unlock.
func (f *Flock) Close() error { return f.Unlock() }

func (f *Flock) try(hold int) bool {
	mu.Lock()
	defer mu.Unlock()
	others := holders[f.path] - f.held
	if others == exclusive || others > 0 && hold == exclusive {
		return false
	}
	holders[f.path], f.held = others+hold, hold
	return true
}

func (f *Flock) await(ctx context.Context, hold int, pause time.Duration) (bool, error) {
	for !f.try(hold) {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pause):
		}
	}
	return true, nil
}
