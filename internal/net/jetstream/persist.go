package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

// final marks an error that trying again cannot cure.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// persist tries a request until it works, its error is final, ctx ends, or its patience does.
func persist(ctx context.Context, request func(context.Context) error) error {
	for trouble := (outage{since: time.Now()}); ; {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(limited)
		cancel()
		if err == nil || isFinal(err) {
			return err
		}
		if err := pause(ctx, retryPause); err != nil {
			return final{err}
		}
		if err := trouble.endure(err); err != nil {
			return err
		}
	}
}

// fetch is persist for a request with a result.
func fetch[T any](ctx context.Context, request func(context.Context) (T, error)) (result T, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		result, err = request(ctx)
		return err
	})
	return result, err
}

// patiently is persist for work on files, which has deadlines of its own. The disk's errors are final.
func patiently(ctx context.Context, work func() error) error {
	return persist(ctx, func(context.Context) error {
		err := work()
		if _, local := errors.AsType[*fs.PathError](err); local {
			return final{err}
		}
		return err
	})
}

var (
	errOutOfOrder = errors.New("the cluster is out of order")
	errFull       = errors.New("the cluster's store is full")
)

// outage is a run of failures of one request.
type outage struct {
	since     time.Time
	full      error // the first refusal for want of room
	fullSince time.Time
}

// endure takes the next failure, and returns an error once it is time to give up.
// A server that is full refuses once and steps down, so the failures after that say nothing.
func (o *outage) endure(err error) error {
	o.since = cmp.Or(o.since, time.Now())
	if o.full == nil && isFull(err) {
		o.full, o.fullSince = err, time.Now()
	}
	switch {
	case o.full != nil && time.Since(o.fullSince) > fullPatience:
		return final{fmt.Errorf("%w: %w\nevery acknowledged input is kept. Make room: raise max_file_store or the account's limit, or take the limits off the stream. --keep-logs bounds the log", errFull, o.full)}
	case time.Since(o.since) > patience:
		return fmt.Errorf("%w: for %v, the answer has been: %w\ncheck that most of its servers run and have room on their disks, and that this user may use JetStream", errOutOfOrder, patience, err)
	}
	return nil
}

// The codes of JetStream's errors that its client has no names for.
const (
	codeAccountFull   js.ErrorCode = 10002
	codeNoPeers       js.ErrorCode = 10005
	codeServerFull    js.ErrorCode = 10023
	codeNoStorage     js.ErrorCode = 10047
	codeNotClustered  js.ErrorCode = 10074
	codeStoreFailed   js.ErrorCode = 10077
	codeWriteInFlight js.ErrorCode = 10164
)

func hasCode(err error, code js.ErrorCode) bool {
	refusal, ok := errors.AsType[*js.APIError](err)
	return ok && refusal.ErrorCode == code
}

func isConflict(err error) bool {
	return hasCode(err, js.JSErrCodeStreamWrongLastSequence) || hasCode(err, codeWriteInFlight)
}

// isFull reports whether a server, an account or a stream has no room. Two of the codes have other causes too.
func isFull(err error) bool {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	return hasCode(err, codeAccountFull) || hasCode(err, codeServerFull) || hasCode(err, codeNoStorage) ||
		hasCode(err, codeStoreFailed) && (says("maximum") || says("no space")) || hasCode(err, codeNoPeers) && says("insufficient storage")
}

// isFinal tells a refusal from the trouble of a cluster that is electing a leader.
func isFinal(err error) bool {
	if _, ok := errors.AsType[final](err); ok {
		return true
	}
	refusal, ok := errors.AsType[*js.APIError](err)
	return ok && refusal.Code != 503 && !isConflict(err) && !hasCode(err, codeNoPeers) && !isFull(err)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
