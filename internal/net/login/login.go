// Package login logs in to a NATS server with a key.
package login

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	natsgo "github.com/nats-io/nats.go"
)

// With takes a .creds file, or one with an NKey seed alone. Each connection reads it anew.
func With(path string) (natsgo.Option, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		// Without the path, in case that is the secret itself.
		return nil, fmt.Errorf("read the credentials file: %w", errors.Unwrap(err))
	}
	if bytes.Contains(content, []byte("USER JWT")) {
		return natsgo.UserCredentials(path), nil
	}
	seed, err := natsgo.NkeyOptionFromSeed(path)
	if err != nil {
		return nil, fmt.Errorf("%s is neither a .creds file nor a user's NKey seed: %w", path, err)
	}
	return seed, nil
}
