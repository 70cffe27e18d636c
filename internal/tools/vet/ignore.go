package vet

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const ignoreDirective = "reprise:ignore"

// span is a stretch of source that an ignore comment covers.
type span struct{ from, to token.Pos }

func (c *checker) isIgnored(pos token.Pos) bool {
	return slices.ContainsFunc(c.ignored, func(s span) bool { return s.from <= pos && pos <= s.to })
}

func (c *checker) findIgnores() {
	for _, file := range c.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				words := strings.Fields(strings.Trim(comment.Text, "/*"))
				switch {
				case len(words) == 0 || words[0] != ignoreDirective:
				case len(words) == 1:
					c.Report(analysis.Diagnostic{Pos: comment.Pos(), Category: "ignore", Message: "//" + ignoreDirective + " needs a reason: say why this replays the same"})
				default:
					c.ignored = append(c.ignored, c.coveredBy(file, group))
				}
			}
		}
	}
}

// coveredBy returns the function that a comment documents, or else the line
// that it ends, or else the line below it.
func (c *checker) coveredBy(file *ast.File, comment *ast.CommentGroup) span {
	lines := c.Fset.File(file.Pos())
	lineOf := func(pos token.Pos) int { return lines.PositionFor(pos, false).Line }
	line := lineOf(comment.End()) + 1
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.Comment, *ast.CommentGroup:
		default:
			if function, ok := n.(*ast.FuncDecl); ok && function.Doc == comment {
				return span{n.Pos(), n.End()}
			}
			if n.Pos() < comment.Pos() && lineOf(n.Pos()) == lineOf(comment.Pos()) {
				line = lineOf(comment.Pos())
			}
		}
	}
	if line >= lines.LineCount() {
		return span{lines.LineStart(lines.LineCount()), file.FileEnd}
	}
	return span{lines.LineStart(line), lines.LineStart(line+1) - 1}
}
