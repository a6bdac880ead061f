package latex

import (
	"strings"
	"sync"
)

// Each word is a command of plain LaTeX, followed by its character. The first name of a character is the usual one.
const (
	letters = `alphaα betaβ gammaγ deltaδ epsilonϵ varepsilonε zetaζ etaη thetaθ varthetaϑ iotaι kappaκ lambdaλ muμ nuν
		xiξ piπ varpiϖ rhoρ varrhoϱ sigmaσ varsigmaς tauτ upsilonυ phiϕ varphiφ chiχ psiψ omegaω
		GammaΓ DeltaΔ ThetaΘ LambdaΛ XiΞ PiΠ SigmaΣ UpsilonΥ PhiΦ PsiΨ OmegaΩ`
	signs = `nabla∇ partial∂ infty∞ ellℓ sum∑ prod∏ int∫ top⊤ prime′ dagger† forall∀ exists∃ emptyset∅ ldots… dots…
		cdots⋯ langle⟨ rangle⟩ lfloor⌊ rfloor⌋ lceil⌈ rceil⌉ Vert‖ lVert‖ rVert‖ vert| lvert| rvert|`
	operators = `pm± mp∓ times× cdot⋅ div÷ ast∗ star⋆ circ∘ otimes⊗ oplus⊕ odot⊙ cup∪ cap∩ wedge∧ vee∨
		le≤ leq≤ ge≥ geq≥ ne≠ neq≠ ll≪ gg≫ approx≈ sim∼ simeq≃ asymp≍ equiv≡ propto∝ in∈ notin∉ subset⊂ subseteq⊆
		prec≺ succ≻ perp⊥ mid∣ to→ rightarrow→ leftarrow← mapsto↦ Rightarrow⇒ uparrow↑ downarrow↓`
)

var symbols = sync.OnceValues(func() (characters map[string]rune, commands map[rune]string) {
	characters = map[string]rune{}
	commands = map[rune]string{}
	for word := range strings.FieldsSeq(letters + " " + signs + " " + operators) {
		runes := []rune(word)
		name, character := string(runes[:len(runes)-1]), runes[len(runes)-1]
		characters[name] = character
		if commands[character] == "" {
			commands[character] = name
		}
	}
	return characters, commands
})

// Symbol returns the character of a command such as "eta", or 0.
func Symbol(command string) rune {
	characters, _ := symbols()
	return characters[command]
}

// IsOperator tells whether a character stands between two terms, with some space on each side.
func IsOperator(r rune) bool {
	return strings.ContainsRune("+−=<>", r) || r > 127 && strings.ContainsRune(operators, r)
}
