// Package notices gathers the licences and notices that must go with a Go program:
// those of Go itself, of each package that the program links, and of the files that those embed.
package notices

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/version"
)

// maxText is the longest file that is taken for a licence or a notice.
const maxText = 4 << 20

var (
	licenceName = regexp.MustCompile(`(?i)^([\w.-]+[._-])?(licen[sc]es?|unlicense|copying|copyright|ofl)([._-][\w.-]+)?$`)
	noticeName  = regexp.MustCompile(`(?i)^([\w.-]+[._-])?(notices?|patents)([._-][\w.-]+)?$`)
	sourceName  = regexp.MustCompile(`(?i)\.(go|s|c|h|js|ts|json|py|sh|ya?ml|tmpl|png|svg|css)$`)
)

// Notice is one file that must go with a program.
type Notice struct {
	Of   string `json:"of"`   // "Go", or a module and its version
	File string `json:"file"` // its path in that
	Text string `json:"text"`
}

// Gather returns the notices for some programs. dir is in the module that they were built in. It is an
// error if something that they link has no licence, unless own lists its module.
func Gather(ctx context.Context, dir string, programs, own []string) ([]Notice, error) {
	g := gatherer{own: own, found: map[[2]string]string{}, unlicensed: map[string]bool{}}
	for _, program := range programs {
		packages, err := linkedBy(ctx, dir, program)
		for i := 0; err == nil && i < len(packages); i++ {
			err = g.add(&packages[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", program, err)
		}
	}
	if len(g.unlicensed) > 0 {
		return nil, fmt.Errorf("%w for %s\nwithout one it may not be shipped: ask its authors, or if the module is yours, name it with --own",
			ErrUnlicensed, strings.Join(slices.Sorted(maps.Keys(g.unlicensed)), ", "))
	}
	var all []Notice
	for _, key := range slices.SortedFunc(maps.Keys(g.found), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		all = append(all, Notice{key[0], key[1], g.found[key]})
	}
	return all, nil
}

// ErrUnlicensed is wrapped by the error for a program that links something with no licence.
var ErrUnlicensed = errors.New("there is no licence file")

type gatherer struct {
	own        []string
	found      map[[2]string]string // texts, by what they are of and their path there
	unlicensed map[string]bool
}

// add adds the files in a package's folder and in those above it, and the same for each file that it embeds.
func (g *gatherer) add(p *linked) error {
	root, inside, of := p.place()
	licensed, err := g.addUpward(of, root, inside, func(string) bool { return true })
	if err != nil {
		return err
	}
	// Reprise asks for no notice but what its module has.
	if m := p.Module; !licensed && (m == nil || !m.Main && m.Path != version.Module && !slices.Contains(g.own, m.Path)) {
		g.unlicensed[of] = true
	}
	for _, file := range p.EmbedFiles {
		dir := path.Dir(path.Join(inside, file))
		if licensed, err = g.addUpward(of, root, dir, isForeign); err != nil {
			return err
		}
		if !licensed && isForeign(path.Dir(file)) {
			g.unlicensed["the files in "+dir+" of "+of] = true
		}
	}
	return nil
}

// isForeign reports whether a folder holds other people's files, which the module's own licence does not cover.
func isForeign(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		return name == "vendor" || name == "node_modules" || name == "third_party"
	})
}

// addUpward adds the files of a folder in root, and of those above it. It reports whether a folder that counts has a licence.
func (g *gatherer) addUpward(of, root, dir string, counts func(dir string) bool) (licensed bool, err error) {
	for ; ; dir = path.Dir(dir) {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		if err != nil {
			return false, err
		}
		for _, entry := range entries {
			isLicence := licenceName.MatchString(entry.Name())
			if entry.IsDir() || sourceName.MatchString(entry.Name()) || !isLicence && !noticeName.MatchString(entry.Name()) {
				continue
			}
			if err := g.addFile(of, root, path.Join(dir, entry.Name())); err != nil {
				return false, err
			}
			licensed = licensed || isLicence && counts(dir)
		}
		if dir == "." {
			return licensed, nil
		}
	}
}

func (g *gatherer) addFile(of, root, file string) error {
	if _, has := g.found[[2]string{of, file}]; has {
		return nil
	}
	name := filepath.Join(root, file)
	if stat, err := os.Stat(name); err == nil && stat.Size() > maxText {
		return fmt.Errorf("%s has %d bytes, and the limit for a licence or a notice is %d MiB", name, stat.Size(), maxText>>20)
	}
	text, err := os.ReadFile(name)
	g.found[[2]string{of, file}] = strings.Trim(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	return err
}

// Text returns notices as one file for people to read. Those with the same text share it.
func Text(notices []Notice) string {
	const rule = "--------------------------------------------------------------------------------\n"
	var out strings.Builder
	out.WriteString("This software includes the work of others, under the licences and notices below.\n")
	for i, n := range notices {
		if slices.ContainsFunc(notices[:i], func(earlier Notice) bool { return earlier.Text == n.Text }) {
			continue
		}
		out.WriteString("\n" + rule)
		for _, other := range notices[i:] {
			if other.Text == n.Text {
				fmt.Fprintf(&out, "%s: %s\n", other.Of, other.File)
			}
		}
		out.WriteString(rule + "\n" + n.Text + "\n")
	}
	return out.String()
}
