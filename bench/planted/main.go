// Planted builds the example games with one bug each, and has the explorer and `go test -fuzz` look for it.
// The sources stay as they are, since the bugs come in through an overlay.
//
//	go -C bench run ./planted [--for 1m] [--only TEXT] [--fuzz=false]
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var (
	limit    = flag.Duration("for", time.Minute, "how long each may look for a bug")
	only     = flag.String("only", "", "plant only the bugs whose names have this `text`")
	seed     = flag.Int("seed", 1, "the explorer's seed")
	explorer = flag.Bool("explore", true, "run the explorer")
	fuzzer   = flag.Bool("fuzz", true, "run go test -fuzz")
)

func main() {
	flag.Parse()
	for _, b := range append(bugs, bug{"no bug", arena, nil}, bug{"no bug", cards, nil}, bug{"no bug", colony, nil}) {
		if !strings.Contains(b.game.name+" "+b.name, *only) {
			continue
		}
		fmt.Printf("%s: %s\n", b.game.name, b.name)
		if err := hunt(b); err != nil {
			log.Fatal(err)
		}
	}
}

func hunt(b bug) error {
	dir, err := os.MkdirTemp("", "planted-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := b.plant("..", dir)
	if err == nil && *explorer {
		err = explore(b.game, dir, overlay)
	}
	if err == nil && *fuzzer && b.edits != nil {
		err = fuzz(b.game, dir, overlay)
	}
	return err
}

// plant writes the changed files into dir, and returns the overlay that puts them, and the fuzz test, into the module at root.
func (b bug) plant(root, dir string) (overlay string, err error) {
	if root, err = filepath.Abs(root); err != nil {
		return "", err
	}
	rules, harness := filepath.Join(root, b.game.rules), filepath.Join(root, "bench", "planted", "testdata")
	replace := map[string]string{filepath.Join(rules, "planted_test.go"): filepath.Join(harness, b.game.name+"_test.go")}
	for _, e := range b.edits {
		source, copied := filepath.Join(rules, e.file), filepath.Join(dir, e.file)
		text, err := os.ReadFile(cmp.Or(replace[source], source))
		if err != nil {
			return "", err
		}
		if !bytes.Contains(text, []byte(e.from)) {
			return "", fmt.Errorf("%s: %s no longer has %q", b.name, source, e.from)
		}
		if err := os.WriteFile(copied, bytes.Replace(text, []byte(e.from), []byte(e.to), 1), 0o600); err != nil {
			return "", err
		}
		replace[source] = copied
	}
	overlay = filepath.Join(dir, "overlay.json")
	text, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	return overlay, os.WriteFile(overlay, text, 0o600)
}

func goTool(args ...string) error {
	if out, err := exec.Command("go", append([]string{"-C", ".."}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// explore searches for ever longer times, since a search does not stop at its first find.
func explore(g game, dir, overlay string) error {
	program := filepath.Join(dir, g.name+".exe")
	if err := goTool("build", "-overlay", overlay, "-o", program, "./examples/"+g.name); err != nil {
		return err
	}
	for _, length := range []time.Duration{*limit / 60, *limit / 12, *limit / 4, *limit} {
		out, _ := exec.Command(program, "explore", "--json", "--dir", dir, "--for", length.String(), "--seed", fmt.Sprint(*seed)).Output() // a find is status 1
		var result struct {
			Tried int
			Found []struct {
				What   string
				Inputs int
			}
		}
		if err := json.Unmarshal(out, &result); err != nil {
			return fmt.Errorf("explore: %w", err)
		}
		for _, find := range result.Found {
			fmt.Printf("  explore: within %v, shrunk to %d inputs: %s\n", length, find.Inputs, find.What)
		}
		if len(result.Found) > 0 {
			return nil
		} else if length == *limit {
			fmt.Printf("  explore: nothing in %v, and %d tries\n", length, result.Tried)
		}
	}
	return nil
}

func fuzz(g game, dir, overlay string) error {
	program := filepath.Join(dir, "fuzz.exe")
	if err := goTool("test", "-c", "-vet=off", "-overlay", overlay, "-fuzz", "FuzzPlay", "-o", program, "./"+g.rules); err != nil {
		return err
	}
	cmd := exec.Command(program, "-test.run", "^$", "-test.fuzz", "FuzzPlay", "-test.fuzztime", limit.String(),
		"-test.fuzzminimizetime", "0x", "-test.fuzzcachedir", filepath.Join(dir, "cache"))
	cmd.Dir = dir
	began := time.Now()
	out, err := cmd.CombinedOutput()
	if _, failure, found := strings.Cut(string(out), "--- FAIL"); found {
		fmt.Printf("  fuzz:    after %v: %.200s\n", time.Since(began).Round(time.Second), strings.Join(strings.Fields(failure)[5:], " "))
		return nil
	} else if err != nil {
		return fmt.Errorf("fuzz: %w\n%s", err, out)
	}
	fmt.Printf("  fuzz:    nothing in %v\n", *limit)
	return nil
}
