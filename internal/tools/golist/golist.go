// Package golist asks the go command about packages, for the tools that read a game's source.
package golist

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// wait is how long the go command may take. It may have to download modules.
const wait = 5 * time.Minute

// Run runs `go list` in a folder, and decodes each package into a P. The arguments must ask for JSON.
func Run[P any](dir string, args ...string) (listed []*P, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	cmd := exec.CommandContext(ctx, "go", append([]string{"list"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("go list: %w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	for in := json.NewDecoder(bytes.NewReader(out)); err == nil && in.More(); {
		listed = append(listed, new(P))
		err = in.Decode(listed[len(listed)-1])
	}
	return listed, err
}
