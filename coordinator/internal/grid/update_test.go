package grid

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const plainStep = "w = w - eta*grad(w)"

// typed is a file with the update mine, whose first line is line 5.
func typed(grid, lines string, rest ...string) string {
	block := "updates:\n  mine: |\n    " + strings.ReplaceAll(lines, "\n", "\n    ")
	return small("t: 9, "+grid, append([]string{block}, rest...)...)
}

func compiled(t *testing.T, grid, lines string) *pb.Update {
	t.Helper()
	sweep := load(t, Source{}, typed("eta: 1, update: mine"+grid, lines))
	if err := parameter.Check(sweep, nil); err != nil {
		t.Fatalf("%s: %v", lines, err)
	}
	return withoutLines(sweep.GetFamilies()[0].GetUpdate())
}

func withoutLines(u *pb.Update) *pb.Update {
	u.Lines = nil
	return u
}

func TestAnUpdateCompilesToItsEquations(t *testing.T) {
	var b program.Builder
	w := b.Input(program.FirstState)
	total := b.Input(program.FirstState + 1)
	g := b.Apply(pb.Operation_OPERATION_GRADIENT, w)
	norm := b.Apply(pb.Operation_OPERATION_SQRT, b.Apply(pb.Operation_OPERATION_DOT, g, g))
	total = b.Apply(pb.Operation_OPERATION_ADD, total, norm)
	move := b.Apply(pb.Operation_OPERATION_MULTIPLY, b.Input(program.Eta), b.Apply(pb.Operation_OPERATION_SIGN, g))
	move = b.Apply(pb.Operation_OPERATION_DIVIDE, move, b.Apply(pb.Operation_OPERATION_ADD, total, b.Constant(6)))
	w = b.Apply(pb.Operation_OPERATION_SUBTRACT, w, move)
	want := b.Update([]program.State{{Next: w, Vector: true}, {Next: total}}, 0)
	got := compiled(t, ", c: 2", "g = grad(w)\ns = s + norm(g)\nw = w - eta*sign(g)/(s + c*d)")
	if !proto.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestAnUpdateIsIdentifiedByWhatItComputes(t *testing.T) {
	want := compiled(t, "", "m = 0.5*m + grad(w)\nw = w - eta*m")
	for _, c := range []struct {
		grid, lines string
		same        bool
	}{
		{"", "\n# Heavy ball, with M = m\nV=V*0.5+GRAD(W)   # momentum\n\nW = W − Gamma*V", true},
		{"", "g = grad(w)\r\nunused = norm(g)\r\nm = m*(1/2) + g\r\nw = w - eta*m\r", true},
		{", beta: 0.5", "m = beta*m + grad(w)\nw = w - eta*m", true},
		{", c: 3", "m = c/sum(i)*m + grad(w)\nw = w - eta*m", true},
		{"", "m = 0.6*m + grad(w)\nw = w - eta*m", false},
		{"", "w = w - eta*m\nm = 0.5*m + grad(w)", false},
	} {
		if got := proto.Equal(compiled(t, c.grid, c.lines), want); got != c.same {
			t.Errorf("%q: the same is %v", c.lines, got)
		}
	}
	list := small("t: 9, eta: 1, update: x", "updates: {x: [m = 0.5*m + grad(w), w = w - eta*m]}")
	if got := withoutLines(load(t, Source{}, list).GetFamilies()[0].GetUpdate()); !proto.Equal(got, want) {
		t.Errorf("a list of lines gives %v", got)
	}
}

func TestTypesAndLinearityFollowFromTheLines(t *testing.T) {
	for _, c := range []struct {
		lines   string
		vectors []bool
		linear  bool
	}{
		{plainStep + "/sqrt(spectrum)", []bool{true}, true},
		{"k = k + 1\n" + plainStep + "/log(1 + k)", []bool{true, false}, true},
		{plainStep + "\nresult = result + (w - result)/step", []bool{true, true}, true},
		{"w = w - a\na = b\nb = grad(w)", []bool{true, true, true}, true},
		{"w = w - grad(w) - m\nm = w\nm = 1", []bool{true, true}, false},
		{"w = w - grad(0)*dot(w, 1)*norm(2)", []bool{true}, false},
		{"m = if(mod(step, 5) == 0, 0, m) + grad(w)\nw = w - m", []bool{true, true}, true},
		{"w = w - if(spectrum >= 0.5, grad(w), 0)*exp(-spectrum)/sum(i > 1)", []bool{true}, true},
		{"m = if(d != 3, w, 1)\nw = w - grad(w)*m", []bool{true}, true},
		{"w = w - if(norm(w) <= 1, grad(w), 0)", []bool{true}, false},
		{plainStep + "/i", []bool{true}, false},
		{plainStep + "/sum(wstar^2)", []bool{true}, false},
		{"m = grad(w)^0\nw = w - grad(m)", []bool{true}, false},
	} {
		u := compiled(t, "", c.lines)
		if linear := program.Analyse(u).IsLinear(); linear != c.linear || !slices.Equal(u.GetVector(), c.vectors) {
			t.Errorf("%q: linear is %v and the vectors are %v", c.lines, linear, u.GetVector())
		}
	}
}

func TestACellHasOnlyTheAxesThatItsUpdateReads(t *testing.T) {
	for _, c := range []struct {
		text, want string
		families   int
	}{
		{typed("eta: [1, 2], update: [SGD, Mine], c: [3, 4]", plainStep+"*c"),
			"n,d,eta,update,c 1,3,1,sgd, 1,3,1,mine,3 1,3,1,mine,4 1,3,2,sgd, 1,3,2,mine,3 1,3,2,mine,4", 3},
		{typed("eta: 1, update: [sgd, mine], beta: [0, 0.5]", plainStep),
			"n,d,eta,update,beta 1,3,1,sgd,0 1,3,1,sgd,0.5 1,3,1,mine,", 2},
		{typed("eta: 1, update: mine, beta: [2, 3]", plainStep+"*beta"),
			"n,d,eta,update,beta 1,3,1,mine,2 1,3,1,mine,3", 2},
		{typed("eta: [1, 2], update: [sgd, mine]", plainStep, "where: update == mine or eta < 2"),
			"n,d,eta,update 1,3,1,sgd 1,3,1,mine 1,3,2,mine", 2},
		{typed("eta: 1, c: 2", plainStep+"*c", "cases: [{}, {update: mine}]"),
			"n,d,eta,c,update 1,3,1,,sgd 1,3,1,2,mine", 2},
		{small("t: 9, eta: 1, update: sgd"), "n,d,eta,update 1,3,1,sgd", 1},
		{small("t: updates, updates: [9], update: [1, 2], norm: 3, sgd: 1, eta: update*norm*sgd"),
			"n,d,updates,update,norm,sgd,eta 1,3,9,1,3,1,3 1,3,9,2,3,1,6", 1},
	} {
		sweep := load(t, Source{}, c.text)
		if got := rows(sweep); got != c.want || len(sweep.GetFamilies()) != c.families {
			t.Errorf("%s\n got %s in %d families\nwant %s", c.text, got, len(sweep.GetFamilies()), c.want)
		}
		for _, cell := range sweep.GetCells() {
			if sweep.GetFamilies()[cell.GetFamily()].GetUpdate() != nil && cell.GetRule().GetBeta() != 0 {
				t.Errorf("%s: a typed update has the rule %v", c.text, cell.GetRule())
			}
		}
	}
}

func TestGroupsKeepUpdatesAndTheirAxesApart(t *testing.T) {
	text := typed("c: [1, 2], k: [1, 2], eta: c*k, update: [sgd, mine]", plainStep+"/c/n")
	var apart []string
	for _, c := range load(t, Source{}, text).GetColumns() {
		if !c.GetTuning() && !c.GetSize() {
			apart = append(apart, c.GetName())
		}
	}
	if want := []string{"d", "c", "update"}; !slices.Equal(apart, want) {
		t.Errorf("groups differ in %v, want %v", apart, want)
	}
	text = typed("eta: 1, c: [1, 2], update: [sgd, mine]", plainStep+"/c")
	if sweep := load(t, Source{Tuning: true}, text); len(sweep.GetCells()) != 1 {
		t.Errorf("tuning has the problems %s", rows(sweep))
	}
}

func TestUpdatesThatTheGridLeavesOutGetAWarning(t *testing.T) {
	warnings := load(t, Source{}, typed("eta: 1", plainStep)).GetDataWarnings()
	if len(warnings) != 1 || !strings.Contains(warnings[0], "update: [sgd, mine]") {
		t.Errorf("got %q", warnings)
	}
}

func TestMistakesInUpdatesHaveTheirLineAndAWayOut(t *testing.T) {
	unused := func(lines string) string { return typed("eta: 1, c: 1", lines) }
	chain := "w = w - v0"
	for k := range program.MaxVectors {
		chain += fmt.Sprintf("\nv%d = v%d", k, k+1)
	}
	for text, want := range map[string]string{
		unused("\n# first\n" + plainStep + "*b2"): `:7: update mine: "b2" is not defined; assign it`,
		unused("w = w - lr*grad(w)"):              "the step size is eta",
		unused("g = grad(w)\nw = w[g]"):           ":6: update mine: g is a vector, so it names no coordinate",
		unused("w = w - a[1]\na = norm(w)"):       ":5: update mine: a is a number, so it has no",
		unused(plainStep + "\nbeta = 1"):          ":6: update mine: beta is a parameter",
		unused(plainStep + "\nc = 1"):             ":6: update mine: c is an axis",
		unused(plainStep + "\nstep = 1"):          ":6: update mine: step is the number",
		unused("g = grad(w)\nw = w - G"):          ":6: update mine: it has both g and G",
		unused("g = grad(w)\nw = w - eta"):        ":4: update mine: w depends on no call of grad",
		unused("v = grad(w)"):                     ":4: update mine: w is never assigned",
		unused("w -= grad(w)"):                    `:5: update mine: "w -= grad(w)" is not an assignment`,
		unused("g = grad(w); w = g"):              "its own line",
		unused("w = w - tanh(grad(w))"):           "the functions are dot, fullgrad, grad, loss",
		unused(plainStep + "/t"):                  "the number of the update is step",
		unused(plainStep + "*law"):                "law is not one number",
		unused(chain + "\nv12 = grad(w)"):         "the limit is 12",

		unused(strings.Repeat(plainStep+"\n", 101)):          ":105: update mine: it has more assignments than",
		strings.Replace(unused(plainStep), "|", ">", 1):      "write mine: |",
		strings.Replace(unused(plainStep), "mine", "SGD", 1): ":4: sgd is the built-in update",

		typed("eta: 1, update: mime", plainStep):                         `:2: there is no update "mime"; did you`,
		typed("eta: 1, update: mine", plainStep, "exact: true"):          "exact: true is for sgd alone",
		typed("eta: 1, update: mine, c: 1/0", plainStep+"*c"):            "c is +Inf",
		typed("eta: 1, update: mine, horizon: 3", plainStep+"/horizon"):  "past the horizon of 3",
		typed("eta: 1", plainStep+"/spectrum", "model: random-features"): ":5: update mine: spectrum is not known",
		typed("eta: 1, update: mine", "g = grad(w)\nw = g*g[d + 1]"):     ":6: update mine: there is no coordinate 4",
		typed("eta: 1, update: mine", plainStep+"*w[step]"):              ":5: update mine: the number of a",
		typed("eta: update", plainStep):                                  "update, which is a word",
		typed("eta: 1", plainStep, "where: update > 1"):                  "with one of sgd, mine",
		typed("eta: step, step: 1", plainStep):                           "cannot be named step",

		small("t: 1, eta: 1, update: adam"):           "under the top-level key updates",
		small("t: 1, eta: sign(1)"):                   "under updates and of measures alone",
		mixing("d: 1, t: 1, eta: 1, update: sgd"):     "update belongs to the risk experiment: mixing",
		mixing("d: 1", "updates: {x: "+plainStep+"}"): "updates belongs to the risk experiment: mixing",
	} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

// FuzzUpdate requires of any text either an error with its place or an update that a worker accepts.
func FuzzUpdate(f *testing.F) {
	f.Add("g = grad(w)\nm = c*m + (1 - c)*g # mean\nv = v + g^2\nw = w - eta/(1 - c^step)*m/(sqrt(v) + 1e-8)")
	f.Add("g = grad(w*c)^(c - 1)\ns = s + dot(g, 1)\nw = w - min(1, c/norm(g))*sign(g)/exp(s)")
	f.Add("w = w - grad(result)/spectrum*sum(i)\nresult = result + (w - result)/step")
	f.Add("g = grad(w)\nw = w - if(c == 1 and g[d] >= 0, g, c)*(i <= 2)/sum(exp(wstar*w))*mod(step, 2)")
	f.Add("s = if(c, 1, w)[1]\nw = if(not w > s, 0, w) - grad(w)*sum(sum(i)*sign(spectrum))")
	f.Add("z = uniform() < c\nw = w - z*mean(min(1, c/norm(grad(w)))*grad(w)) + student(c + 1, d)/sum(normal(d))")
	f.Add("m = mean(x[1]*y)\nw = w - mean(sign(sum(x*w) - m)*x^c*loss(0))*loss(w) + if(c, fullgrad(w), batch)")
	f.Fuzz(func(t *testing.T, lines string) {
		text := typed("eta: 1, update: mine, c: [0, 1], beta: c", lines)
		sweep, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil {
			if err := parameter.Check(sweep, nil); err != nil {
				t.Fatal(err)
			}
		} else if !strings.HasPrefix(err.Error(), "s.yaml:") || strings.Contains(err.Error(), "wrong type") ||
			strings.Contains(err.Error(), "other type") || strings.Contains(err.Error(), "no such operation") {
			t.Fatal(err)
		}
	})
}
