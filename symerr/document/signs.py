"""The signs of mathematics, each with the name of its LaTeX command."""


def _named(pairs: str) -> dict[str, str]:
    return {pair[0]: pair[1:] for pair in pairs.split()}


# An operator has a space on each side.
OPERATORS = _named(
    "×times ·cdot ±pm ∓mp ÷div ≈approx ≤le ≥ge ≠ne ≡equiv ∼sim ≃simeq ∝propto ≪ll ≫gg ∈in ⊥perp ∥parallel "
    "→to ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇔Leftrightarrow ⇌rightleftharpoons"
)
SIGNS = _named(
    "∂partial ∇nabla ∑sum ∏prod ∫int ∮oint …ldots ⋮vdots √surd ′prime ∗ast °circ †dagger ¬neg "
    "⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil"
)
