// One OpenGL buffer for each offset allocator: a stack for the level, a heap for meshes that come and
// go, and a ring for each frame's uniforms. It draws with no display, and checks every frame's pixels.
//
//     cc buffers.c $(pkg-config --cflags --libs memplan egl opengl) && ./a.out

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <memplan.h>
#include <stdio.h>
#include <stdlib.h>

// A frame is one row of the picture. A column has a mesh, and the last column the level's.
enum { FRAMES = 48, MESHES = 7, COLUMNS = MESHES + 1, FRAMES_A_LEVEL = 16 };

typedef struct {
    float x, y, red;
} vertex;

// A buffer, and what decides where things go in it.
typedef struct {
    GLuint name, layout;
    memplan_offsets *offsets;
} buffer;

static memplan_region *scratch;
static GLsync fences[FRAMES];
static int waits;

static void expect(bool is_so, const char *what) {
    if (is_so) return;
    fprintf(stderr, "failed to %s: %s\n", what, memplan_last_error());
    exit(1);
}

static void start_opengl(void) {
    static const EGLint core[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    static const char *sources[] = {
        "#version 330\n layout(location = 0) in vec3 v; flat out float red;"
        "void main() { gl_Position = vec4(v.xy, 0, 1); red = v.z; }",
        "#version 330\n uniform Frame { vec4 tint; }; flat in float red; out vec4 colour;"
        "void main() { colour = vec4(red, tint.gba) / 255.0; }",
    };
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    expect(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "start EGL");
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, core);
    expect(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context), "start OpenGL");

    GLuint program = glCreateProgram(), picture, target;
    for (int stage = 0; stage < 2; stage++) {
        GLuint shader = glCreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[stage], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
    glGenRenderbuffers(1, &picture);
    glBindRenderbuffer(GL_RENDERBUFFER, picture);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, COLUMNS, FRAMES);
    glGenFramebuffers(1, &target);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, picture);
}

static buffer new_buffer(const char *name, uint32_t kind, GLsizeiptr size) {
    buffer made = {.offsets = memplan_offsets_create(name, kind, size)};
    expect(made.offsets, "make an allocator");
    glGenBuffers(1, &made.name);
    glBindBuffer(GL_ARRAY_BUFFER, made.name);
    glBufferData(GL_ARRAY_BUFFER, size, NULL, GL_DYNAMIC_DRAW);
    glGenVertexArrays(1, &made.layout);
    glBindVertexArray(made.layout);
    glEnableVertexAttribArray(0);
    glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, sizeof(vertex), NULL);
    return made;
}

// Each triangle covers the viewport. The span lies at a multiple of a vertex, so a draw can name it.
static memplan_span upload_mesh(buffer to, int triangles, int red) {
    const vertex triangle[] = {{-1, -1, red}, {3, -1, red}, {-1, 3, red}};
    memplan_span span;
    expect(!memplan_offsets_alloc(to.offsets, triangles * sizeof triangle, sizeof(vertex), &span), "place a mesh");
    vertex *vertices = memplan_alloc(scratch, span.size, 0);
    expect(vertices, "build a mesh");
    for (int corner = 0; corner < 3 * triangles; corner++) vertices[corner] = triangle[corner % 3];
    glBindBuffer(GL_ARRAY_BUFFER, to.name);
    glBufferSubData(GL_ARRAY_BUFFER, span.offset, span.size, vertices);
    return span;
}

// The driver does not wait before this write. The ring is what keeps it off bytes that are still read.
static void bind_uniforms(buffer ring, GLint align, int green, int blue) {
    memplan_span span;
    memplan_status status;
    while ((status = memplan_offsets_alloc(ring.offsets, 4 * sizeof(float), align, &span)) == MEMPLAN_IN_USE) {
        uint64_t oldest;
        expect(!memplan_offsets_oldest_frame(ring.offsets, &oldest), "find a frame to wait for");
        GLenum waited = glClientWaitSync(fences[oldest], GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
        expect(waited == GL_ALREADY_SIGNALED || waited == GL_CONDITION_SATISFIED, "wait for the GPU");
        memplan_offsets_reclaim(ring.offsets, oldest);
        waits++;
    }
    expect(!status, "place uniforms");
    glBindBufferRange(GL_UNIFORM_BUFFER, 0, ring.name, span.offset, span.size);
    float *tint = glMapBufferRange(GL_UNIFORM_BUFFER, span.offset, span.size, GL_MAP_WRITE_BIT | GL_MAP_UNSYNCHRONIZED_BIT);
    expect(tint, "map the ring");
    tint[0] = 0, tint[1] = green, tint[2] = blue, tint[3] = 255;
    glUnmapBuffer(GL_UNIFORM_BUFFER);
}

int main(void) {
    static unsigned char reds[FRAMES][COLUMNS], pixels[FRAMES][COLUMNS][4];
    static const memplan_spec regions[] = {{.name = "frame", .kind = MEMPLAN_ARENA, .budget = 2048}};
    static const memplan_plan plan = {.name = "game", .total = 2048, .regions = regions, .count = 1};
    memplan_map *map = memplan_create(&plan, malloc(memplan_bytes_needed(&plan)), memplan_bytes_needed(&plan));
    memplan_span spans[COLUMNS] = {{0}};
    memplan_offset_mark empty_level;
    int red[COLUMNS];
    GLint align;

    scratch = memplan_find(map, "frame");
    expect(scratch, "make the map");
    start_opengl();
    glGetIntegerv(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT, &align);
    // Each is too small for all that passes through it.
    buffer level = new_buffer("level", MEMPLAN_OFFSET_STACK, 512);
    buffer meshes = new_buffer("meshes", MEMPLAN_OFFSET_HEAP, 2048);
    buffer uniforms = new_buffer("uniforms", MEMPLAN_OFFSET_RING, 3 * COLUMNS * (align < 16 ? 16 : align));
    memplan_offsets_mark(level.offsets, &empty_level);

    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame % FRAMES_A_LEVEL == 0) {
            expect(!memplan_offsets_rewind(level.offsets, empty_level), "unload the level");
            spans[MESHES] = upload_mesh(level, 10, red[MESHES] = 200 + frame);
        }
        for (int mesh = 0; mesh < MESHES; mesh++) {
            if (frame > 0 && mesh != frame * 3 % MESHES) continue;
            expect(!memplan_offsets_free(meshes.offsets, spans[mesh]), "free a mesh");
            spans[mesh] = upload_mesh(meshes, 1 + (frame + mesh) % 5, red[mesh] = 1 + frame + 20 * mesh);
        }
        for (int column = 0; column < COLUMNS; column++) {
            bind_uniforms(uniforms, align, frame, column);
            glViewport(column, frame, 1, 1);
            glBindVertexArray(column == MESHES ? level.layout : meshes.layout);
            glDrawArrays(GL_TRIANGLES, spans[column].offset / sizeof(vertex), spans[column].size / sizeof(vertex));
            reds[frame][column] = red[column];
        }
        fences[frame] = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        memplan_offsets_end_frame(uniforms.offsets, frame);
        memplan_reset(scratch);
        memplan_end_frame(map);
    }

    glReadPixels(0, 0, COLUMNS, FRAMES, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    expect(glGetError() == GL_NO_ERROR, "draw");
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int column = 0; column < COLUMNS; column++) {
            const unsigned char *pixel = pixels[frame][column];
            expect(pixel[0] == reds[frame][column] && pixel[1] == frame && pixel[2] == column, "draw the right pixel");
        }
    }
    printf("%s drew %d frames right, and the ring waited %d times\n\n", glGetString(GL_RENDERER), FRAMES, waits);
    return memplan_report(map, memplan_write_stream, stdout);
}
