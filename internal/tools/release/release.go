// Package release is the check before a release. It compares a build with the file that
// says what the releases before it have stored, and keeps that file.
package release

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// maxFile is the longest file that is read, in bytes.
const maxFile = 64 << 20

// Check compares a game with a file. The error wraps [fs.ErrNotExist] if there is no such file.
func Check(game *lifecycle.Game, path string) (shape.Verdict, error) {
	earlier, err := read(path)
	if err != nil {
		return shape.Verdict{}, err
	}
	build, err := describe(game)
	if err != nil {
		return shape.Verdict{}, err
	}
	return shape.Check(earlier, build), nil
}

// Record adds a game to a file, which it makes if there is none. If the check finds a problem, it writes nothing.
func Record(game *lifecycle.Game, path string) (shape.Verdict, error) {
	verdict := shape.Verdict{Problems: []shape.Problem{}}
	earlier, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return verdict, err
	}
	build, err := describe(game)
	if err != nil {
		return verdict, err
	}
	if earlier == nil {
		earlier = shape.Release{{Name: game.Name}}
	}
	if verdict = shape.Check(earlier, build); len(verdict.Problems) > 0 {
		return verdict, nil
	}
	if _, missing := os.Stat(path); missing != nil || !verdict.Recorded {
		err = write(path, build.Text())
	}
	verdict.Recorded = err == nil
	return verdict, err
}

func describe(game *lifecycle.Game) (shape.Release, error) {
	build, err := machine.Stored(game)
	if err != nil {
		return nil, err
	}
	return build, addConstants(build)
}

// read takes the file in whichever encoding its BOM names.
func read(path string) (shape.Release, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && (info.IsDir() || info.Size() > maxFile) {
		return nil, fmt.Errorf("%s: want a file of at most %d MiB", path, maxFile>>20)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFile))
	if err != nil {
		return nil, err
	}
	release, err := shape.Read(string(text))
	switch {
	case errors.Is(err, state.ErrNewer):
		return nil, fmt.Errorf("%s: %w", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s is %w: %w\nrestore it from version control", path, state.ErrDamaged, err)
	}
	return release, nil
}

// write replaces a file in one step.
func write(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(temp)
	if err := os.WriteFile(temp, []byte(text), 0o666); err != nil {
		return err
	}
	return durable.Rename(temp, path)
}

// Hint is what to say after the problems that a check has found.
func Hint(path string) string {
	return fmt.Sprintf("If no player has a save or a log yet, you can instead delete %s and record it anew.", path)
}
