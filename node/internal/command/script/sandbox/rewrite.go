package sandbox

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

const (
	// maxSyntaxDepth bounds the compiler's recursion.
	maxSyntaxDepth = 400
	// maxOperands keeps one concatenation within a function's registers.
	maxOperands = 32
)

// rewriter changes a syntax tree so that it calls helpers for whatever allocates, and for
// what gopher-lua does otherwise than Lua.
type rewriter struct {
	name  string
	depth int
	// closures counts the functions so far.
	closures int
	// The compiler searches a list for each constant that it meets, and searched adds up
	// the lengths of those lists.
	constants       map[string]bool
	searched, steps int
	longest         int
}

func (r *rewriter) descend(at ast.PositionHolder) (ascend func()) {
	if r.depth++; r.depth > maxSyntaxDepth {
		panic(fmt.Sprintf("%s:%d: chunk has too many syntax levels", r.name, at.Line()))
	}
	r.searched += r.depth
	return func() { r.depth-- }
}

func (r *rewriter) constant(text string) {
	r.constants[text] = true
	r.searched += len(r.constants)
	r.longest = max(r.longest, len(text))
}

func (r *rewriter) block(block []ast.Stmt) []ast.Stmt {
	rewritten := make([]ast.Stmt, 0, len(block))
	for _, stmt := range block {
		rewritten = append(rewritten, r.statement(stmt)...)
	}
	return rewritten
}

func (r *rewriter) statement(stmt ast.Stmt) []ast.Stmt {
	defer r.descend(stmt)()
	closuresBefore := r.closures
	loop := func(body ...ast.Stmt) []ast.Stmt { return loopBody(stmt, r.closures > closuresBefore, body...) }
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		stmt = assignment(s, r.list(s.Lhs), r.list(s.Rhs))
	case *ast.FuncDefStmt:
		target := s.Name.Func
		if target == nil {
			target = like(s, &ast.AttrGetExpr{Object: s.Name.Receiver, Key: text(s, s.Name.Method)})
			s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
		}
		stmt = assign(s, r.expression(target), r.expression(s.Func))
	case *ast.LocalAssignStmt:
		// Only "local function" has a last line. Its body can see its name.
		if r.list(s.Exprs); s.LastLine() != 0 {
			return []ast.Stmt{like(s, &ast.LocalAssignStmt{Names: s.Names}), assign(s, variable(s, s.Names[0]), s.Exprs[0])}
		}
	case *ast.FuncCallStmt:
		s.Expr = r.expression(s.Expr)
	case *ast.ReturnStmt:
		r.list(s.Exprs)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.WhileStmt:
		test := &ast.IfStmt{Condition: r.expression(s.Condition), Then: r.block(s.Stmts), Else: []ast.Stmt{like(s, &ast.BreakStmt{})}}
		s.Condition, s.Stmts = like(s, &ast.TrueExpr{}), loop(like(s, test))
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = r.expression(s.Condition), loop(r.block(s.Stmts)...)
	case *ast.IfStmt:
		s.Condition, s.Then = r.expression(s.Condition), r.block(s.Then)
		r.depth-- // An elseif is no deeper than its if.
		s.Else = r.block(s.Else)
		r.depth++
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step = r.bound(s.Init, "initial value"), r.bound(s.Limit, "limit"), r.bound(s.Step, "step")
		s.Stmts = loop(r.block(s.Stmts)...)
	case *ast.GenericForStmt:
		s.Exprs, s.Stmts = r.list(s.Exprs), loop(r.block(s.Stmts)...)
	}
	return []ast.Stmt{stmt}
}

// loopBody puts a local first in a loop, for two faults of gopher-lua's. It sends a backward
// jump astray if the loop begins with a jump, as "if false" does. And a break cuts closures
// loose from the stack only if one of them has a local of the loop's outermost block.
func loopBody(at ast.Stmt, hasClosures bool, body ...ast.Stmt) []ast.Stmt {
	const name = "(loop)"
	start := []ast.Stmt{like(at, &ast.LocalAssignStmt{Names: []string{name}})}
	if hasClosures {
		use := like(at, &ast.ReturnStmt{Exprs: []ast.Expr{variable(at, name)}})
		closure := like(at, &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: []ast.Stmt{use}})
		start = append(start, like(at, &ast.IfStmt{Condition: like(at, &ast.FalseExpr{}), Then: []ast.Stmt{assign(at, variable(at, name), closure)}}))
	}
	return append(start, body...)
}

// assignment evaluates everything into temporaries before it assigns to several targets. It
// does so for "and" and "or" too, whose left operand gopher-lua may fail to put in a local.
func assignment(at ast.Stmt, targets, values []ast.Expr) ast.Stmt {
	if _, logical := values[0].(*ast.LogicalOpExpr); len(targets) == 1 && len(values) == 1 && !logical {
		return assign(at, targets[0], values[0])
	}
	var block []ast.Stmt
	results := make([]string, len(targets))
	for i, target := range targets {
		results[i] = fmt.Sprintf("(value %d)", i)
		if field, ok := target.(*ast.AttrGetExpr); ok {
			names := []string{fmt.Sprintf("(table %d)", i), fmt.Sprintf("(key %d)", i)}
			block = append(block, like(at, &ast.LocalAssignStmt{Names: names, Exprs: []ast.Expr{field.Object, field.Key}}))
			field.Object, field.Key = variable(at, names[0]), variable(at, names[1])
		}
	}
	block = append(block, like(at, &ast.LocalAssignStmt{Names: results, Exprs: values}))
	for i, target := range slices.Backward(targets) {
		block = append(block, assign(at, target, variable(at, results[i])))
	}
	return like(at, &ast.DoBlockStmt{Stmts: block})
}

func assign(at ast.Stmt, target, value ast.Expr) ast.Stmt {
	if field, ok := target.(*ast.AttrGetExpr); ok {
		return like(at, &ast.FuncCallStmt{Expr: assignHelper.statement(at, field.Object, field.Key, single(value))})
	}
	return like(at, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}})
}

// bound lets a numeric for take strings, such as a script's arguments.
func (r *rewriter) bound(expr ast.Expr, role string) ast.Expr {
	if _, literal := expr.(*ast.NumberExpr); literal || expr == nil {
		return r.expression(expr)
	}
	return boundHelper.call(expr, r.expression(expr), text(expr, role))
}

func (r *rewriter) list(exprs []ast.Expr) []ast.Expr {
	for i := range exprs {
		exprs[i] = r.expression(exprs[i])
	}
	return exprs
}

func (r *rewriter) expression(expr ast.Expr) ast.Expr {
	if expr == nil {
		return nil
	}
	defer r.descend(expr)()
	switch e := expr.(type) {
	case *ast.StringExpr:
		r.constant(e.Value)
	case *ast.IdentExpr:
		r.constant(e.Value)
	case *ast.NumberExpr:
		// gopher-lua would take 010 for 8.
		if n, ok := ParseNumber(e.Value); ok {
			e.Value = strconv.FormatFloat(n, 'e', -1, 64)
		}
		r.constant(e.Value)
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expression(e.Object), r.expression(e.Key)
	case *ast.FuncCallExpr:
		r.constant(e.Method)
		e.Func, e.Receiver, e.Args = r.expression(e.Func), r.expression(e.Receiver), r.list(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expression(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expression(e.Expr)
	case *ast.UnaryLenOpExpr:
		return lengthHelper.call(e, r.expression(e.Expr))
	case *ast.StringConcatOpExpr:
		return r.concatenation(e)
	case *ast.TableExpr:
		return r.constructor(e)
	case *ast.FunctionExpr:
		r.closures++
		if e.Stmts = r.block(e.Stmts); e.ParList.HasVargs {
			count := varargHelper.statement(e, like(e, &ast.Comma3Expr{}))
			e.Stmts = slices.Insert(e.Stmts, 0, ast.Stmt(like(e, &ast.FuncCallStmt{Expr: count})))
		}
		return closureHelper.call(e, e)
	}
	return expr
}

func (r *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	operands, rest := []ast.Expr{e.Lhs}, e.Rhs
	for len(operands) < maxOperands {
		more, ok := rest.(*ast.StringConcatOpExpr)
		if !ok {
			break
		}
		operands, rest = append(operands, more.Lhs), more.Rhs
	}
	return concatHelper.call(e, r.list(append(operands, rest))...)
}

func (r *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	if len(e.Fields) == 0 {
		return emptyTableHelper.call(e)
	}
	for _, field := range e.Fields {
		_, named := field.Key.(*ast.StringExpr)
		if field.Key, field.Value = r.expression(field.Key), r.expression(field.Value); field.Key == nil {
			continue
		}
		if field.Value = single(field.Value); !named {
			field.Key = keyHelper.call(e, field.Key)
		}
	}
	return tableHelper.call(e, e)
}

// call returns an expression with one value, whose arguments have one each.
func (h helper) call(at ast.PositionHolder, args ...ast.Expr) ast.Expr {
	for _, arg := range args {
		single(arg)
	}
	return single(h.statement(at, args...))
}

func (h helper) statement(at ast.PositionHolder, args ...ast.Expr) ast.Expr {
	return like(at, &ast.FuncCallExpr{Func: text(at, string(h)), Args: args})
}

// single has the effect of parentheses.
func single(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return expr
}

func text(at ast.PositionHolder, s string) ast.Expr { return like(at, &ast.StringExpr{Value: s}) }

func variable(at ast.PositionHolder, name string) ast.Expr {
	return like(at, &ast.IdentExpr{Value: name})
}

// like gives a new node the line of another.
func like[N ast.PositionHolder](at ast.PositionHolder, node N) N {
	node.SetLine(at.Line())
	node.SetLastLine(at.Line())
	return node
}
