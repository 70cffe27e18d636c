package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

// final marks an error that trying again cannot cure.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// persist tries a request until it works, its error is final, ctx ends, or its patience does.
func persist(ctx context.Context, request func(context.Context) error) error {
	for start := time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(limited)
		cancel()
		if err == nil || isFinal(err) {
			return err
		}
		if err := pause(ctx, retryPause); err != nil {
			return final{err}
		}
		if time.Since(start) > patience {
			return outOfOrder(err)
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

var errOutOfOrder = errors.New("the cluster is out of order")

func outOfOrder(last error) error {
	return fmt.Errorf("%w: for %v, the answer has been: %w\ncheck that most of its servers run, and that this user may use JetStream", errOutOfOrder, patience, last)
}

// The codes of JetStream's errors that its client has no names for.
const (
	codeNoPeers       js.ErrorCode = 10005
	codeNotClustered  js.ErrorCode = 10074
	codeWriteInFlight js.ErrorCode = 10164
)

func hasCode(err error, code js.ErrorCode) bool {
	refusal, ok := errors.AsType[*js.APIError](err)
	return ok && refusal.ErrorCode == code
}

func isConflict(err error) bool {
	return hasCode(err, js.JSErrCodeStreamWrongLastSequence) || hasCode(err, codeWriteInFlight)
}

// isFinal tells a refusal from the trouble of a cluster that is electing a leader.
func isFinal(err error) bool {
	if _, ok := errors.AsType[final](err); ok {
		return true
	}
	refusal, ok := errors.AsType[*js.APIError](err)
	return ok && refusal.Code != 503 && !isConflict(err) && !hasCode(err, codeNoPeers)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
