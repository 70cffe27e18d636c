// Demo does the main job once: it starts a Sokoban node, plays a level from this
// process over NATS, loses and regains focus, saves, quits, and verifies the replay.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/lifecycle"
)

const (
	patience = 2 * time.Minute // for the whole demo
	away     = 300 * time.Millisecond
)

type demo struct {
	sokoban, dir string
	node         *exec.Cmd
	ended        chan error
	game         *client.Client
	halfway      uint64 // a seq in the middle of the level
}

func main() {
	d := &demo{ended: make(chan error, 1)}
	flag.StringVar(&d.sokoban, "sokoban", "bin/sokoban", "the game's binary")
	flag.StringVar(&d.dir, "dir", "data/demo", "the data folder")
	flag.Parse()
	if err := d.run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (d *demo) run() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for i, act := range []struct {
		title string
		do    func(context.Context) error
	}{
		{"Start a node", d.start},
		{"Play a level from this process, over NATS", d.play},
		{"Lose and regain focus", d.lookAway},
		{"Save and quit", d.quit},
		{"Run the game again from its log, and compare every message and every state", d.verify},
		{"Try next", d.suggest},
	} {
		fmt.Printf("\n%d. %s\n", i+1, act.title)
		if err := act.do(ctx); err != nil {
			return err
		}
	}
	return nil
}

func say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Println(strings.TrimRight("   "+line, " \n"))
	}
}

func (d *demo) command(args ...string) *exec.Cmd {
	say("$ %s %s", d.sokoban, strings.Join(args, " "))
	cmd := exec.Command(d.sokoban, args...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (d *demo) start(ctx context.Context) error {
	d.node = d.command("run", "--dir", d.dir, "--new", "--exit-with-parent", "--log-level", "warn")
	if err := d.node.Start(); err != nil {
		return fmt.Errorf("%w: run make build first", err)
	}
	go func() { d.ended <- d.node.Wait() }()
	for !d.ready() {
		select {
		case err := <-d.ended:
			return errors.Join(errors.New("the node ended as it started"), err)
		case <-ctx.Done():
			return fmt.Errorf("waiting for the node: %w", ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
	url, err := reprise.URL(d.dir)
	if err == nil {
		say("It serves NATS on loopback. %s/node.json has the URL and its password.", d.dir)
		d.game, err = client.Connect(url, client.Options{Name: "demo"})
	}
	return err
}

// ready reports whether node.json was written by the node that start began, and not by another.
func (d *demo) ready() bool {
	var node struct{ PID int }
	data, err := os.ReadFile(filepath.Join(d.dir, "node.json"))
	return err == nil && json.Unmarshal(data, &node) == nil && node.PID == d.node.Process.Pid
}

func (d *demo) play(ctx context.Context) error {
	l := level.Builtin()[2]
	if err := lifecycle.LoadScene.Call(ctx, d.game, lifecycle.SceneRequest{Scene: l.Name}); err != nil {
		return err
	}
	moves, _ := level.Solve(l.Rows)
	say("app.scene.load    %s", l.Name)
	say("app.sokoban.move  %s", strings.Join(strings.Split(moves, ""), " "))
	for i, dir := range moves {
		err := game.Move.Call(ctx, d.game, game.Heading{Dir: string(dir)})
		if err == nil && i == len(moves)/2 {
			d.halfway, err = d.game.Last(ctx)
		}
		if err != nil {
			return err
		}
	}
	status, err := game.Get.Call(ctx, d.game, bus.None{})
	if err != nil {
		return err
	}
	say("app.sokoban.get   solved: %v, in %d moves and %d pushes\n\n", status.Solved, status.Moves, status.Pushes)
	for y, row := range status.Board {
		say("  %-12s %s", l.Rows[y], row)
	}
	return nil
}

func (d *demo) lookAway(ctx context.Context) error {
	for _, hasFocus := range []bool{false, true} {
		if hasFocus {
			time.Sleep(away)
		}
		if err := application.PublishFocus(ctx, d.game, hasFocus); err != nil {
			return err
		}
		say("app.application.changed  has_focus: %v", hasFocus)
	}
	focus, err := application.CallFocus(ctx, d.game)
	if err == nil {
		say("app.application.get      focus was lost %v seconds ago", focus.Duration)
	}
	return err
}

func (d *demo) quit(ctx context.Context) error {
	defer d.game.Close()
	if err := lifecycle.WriteSave.Call(ctx, d.game, lifecycle.SaveRequest{Slot: "demo"}); err != nil {
		return err
	}
	say(`app.save.write        the slot "demo" is on disk`)
	if err := application.PublishQuit(ctx, d.game); err != nil {
		return err
	}
	select {
	case err := <-d.ended:
		if err != nil {
			return fmt.Errorf("the node: %w", err)
		}
	case <-ctx.Done():
		return fmt.Errorf("waiting for the node to quit: %w", ctx.Err())
	}
	say(`app.application.quit  the node saved to "auto", sealed its log and exited`)
	return nil
}

func (d *demo) verify(context.Context) error {
	report, err := d.command("replay", "verify", d.dir).Output()
	say("%s", report)
	return err
}

func (d *demo) suggest(context.Context) error {
	dir := shell.Quote(d.dir)
	for _, next := range [][2]string{
		{"view " + dir, "scrub through the session in a browser"},
		{"replay cat " + dir, "list every message"},
		{fmt.Sprintf("replay ask %s --at %d app.sokoban.get", dir, d.halfway), "ask about the past"},
		{"save show demo --dir " + dir, "look inside the save"},
		{"play --dir " + dir, "carry on in the terminal"},
	} {
		say("%s %-48s # %s", shell.Quote(d.sokoban), next[0], next[1])
	}
	return nil
}
