package savecmd

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

// filter picks records by the flags --scene, --type and --id.
type filter struct {
	scene, typ, id string
	byScene        bool // since the empty scene is that of globals
}

func addFilter(cmd *cobra.Command) *filter {
	f := new(filter)
	cmd.Flags().StringVar(&f.scene, "scene", "", "only records of this `scene`; \"\" means globals")
	cmd.Flags().StringVar(&f.typ, "type", "", "only records of this `type`")
	cmd.Flags().StringVar(&f.id, "id", "", "only the record whose SaveID starts with this `prefix`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		f.byScene = cmd.Flags().Changed("scene")
		digits := strings.ToLower(strings.NewReplacer("-", "", "{", "", "}", "", "…", "").Replace(f.id))
		if cmd.Flags().Changed("id") && (digits == "" || len(digits) > 32 || strings.Trim(digits, "0123456789abcdef") != "") {
			return fmt.Errorf("--id %.60q is not a SaveID, or the start of one such as 6f1c2a9e", f.id)
		}
		f.id = digits
		return nil
	}
	completeFrom(cmd, "scene", func(r state.Record) string { return r.Scene })
	completeFrom(cmd, "type", func(r state.Record) string { return r.Type })
	completeFrom(cmd, "id", func(r state.Record) string { return r.ID.String() })
	return f
}

func (f *filter) match(id state.SaveID, typ, scene string) bool {
	return (!f.byScene || scene == f.scene) && (f.typ == "" || typ == f.typ) &&
		(f.id == "" || strings.HasPrefix(hex.EncodeToString(id[:]), f.id))
}

// pick returns the records that match.
func (f *filter) pick(records []state.Record) (picked []*state.Record) {
	for i := range records {
		if r := &records[i]; f.match(r.ID, r.Type, r.Scene) {
			picked = append(picked, r)
		}
	}
	return picked
}

// completeFrom completes a flag from the records of the command's first slot.
func completeFrom(cmd *cobra.Command, flag string, value func(state.Record) string) {
	complete := func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		found := map[string]bool{}
		if len(args) > 0 {
			if slot, err := source(cmd, args[0]).Read(); err == nil {
				for _, r := range slot.Records {
					if text := value(r); text != "" && strings.HasPrefix(text, typed) && text == cmdline.Text(text) {
						found[text] = true
					}
				}
			}
		}
		return slices.Sorted(maps.Keys(found)), cobra.ShellCompDirectiveNoFileComp
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // the flag exists
}
