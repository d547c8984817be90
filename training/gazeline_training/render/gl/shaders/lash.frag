uniform vec4 lash_colour;

void main() {
    light = lash_colour;
    masks = vec4(0);  // transparent: the masks ignore lashes
}
