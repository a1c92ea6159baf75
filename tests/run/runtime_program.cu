// An ordinary user of the CUDA runtime, which prints what it sees.
//
// usage: runtime_program pairs|all|limit
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(value) printf("%d: %s: %lld\n", __LINE__, #value, static_cast<long long>(value))

namespace {

constexpr size_t MiB = size_t{1} << 20;
constexpr size_t exported_sizes[] = {4096, 64 * MiB};

unsigned char host[64 * MiB];
unsigned char back[64 * MiB];

__global__ void store_late(int *where, int value) {
    for (const long long start = clock64(); clock64() - start < 20'000'000;) {
    }
    *where = value;
}

void must(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

int *allocate(size_t size) {
    int *block = nullptr;
    must(cudaMalloc(&block, size));
    return block;
}

int read(const int *block) {
    int value = 0;
    must(cudaMemcpy(&value, block, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

void churn(size_t size) {
    for (int i = 0; i < 4; i++) {
        must(cudaFree(allocate(size)));
    }
}

void fill_host() {
    for (size_t i = 0; i < sizeof host; i++) {
        host[i] = static_cast<unsigned char>(i % 251);
    }
}

void pairs() {
    long long sum = 0;
    for (int i = 0; i < 1000; i++) {
        int *block = allocate(4096);
        must(cudaMemcpy(block, &i, sizeof i, cudaMemcpyHostToDevice));
        sum += read(block);
        must(cudaFree(block));
    }
    SHOW(sum);
}

void errors_and_zeros() {
    for (int i = 0; i < 5; i++) {
        int *block = allocate(4 * MiB);
        SHOW(read(block + 1000));
        must(cudaMemset(block, 1, 4 * MiB));
        must(cudaFree(block));
    }
    int *block = allocate(4 * MiB);
    cudaPointerAttributes facts{};
    SHOW(cudaMemcpy(block, host, 5 * MiB, cudaMemcpyHostToDevice));
    SHOW(cudaFree(block + 1));
    SHOW(cudaFree(block));
    SHOW(cudaPointerGetAttributes(&facts, block));
    SHOW(facts.type);
    SHOW(cudaFree(block));
    SHOW(cudaMalloc(&block, size_t{1} << 46));
    SHOW(cudaGetLastError());
    SHOW(cudaMallocAsync(&block, MiB, nullptr));
    SHOW(cudaFree(block));
    SHOW(cudaFreeAsync(allocate(MiB), nullptr));
}

void copies() {
    int *block = allocate(sizeof host);
    must(cudaMemcpy(block, host, sizeof host, cudaMemcpyHostToDevice));
    must(cudaMemcpyAsync(back, block, sizeof back, cudaMemcpyDefault));
    must(cudaStreamSynchronize(nullptr));
    SHOW(memcmp(back, host, sizeof host));
    store_late<<<1, 1>>>(block, 77);
    must(cudaMemcpy(back, block, MiB, cudaMemcpyDeviceToHost));
    SHOW(back[0]);
    must(cudaFree(block));

    size_t pitch = 0;
    must(cudaMallocPitch(&block, &pitch, 1000, 3000));
    must(cudaMemcpy2D(block, pitch, host + 1, 1000, 1000, 3000, cudaMemcpyHostToDevice));
    must(cudaMemcpy2D(back, 1000, block, pitch, 1000, 3000, cudaMemcpyDeviceToHost));
    SHOW(memcmp(back, host + 1, 3'000'000));
    cudaMemcpy3DParms box{};
    box.srcPtr = {block, pitch, 1000, 100};
    box.srcPos = {0, 0, 2};
    box.dstPtr = {back, 1000, 1000, 100};
    box.extent = {1000, 100, 20};
    box.kind = cudaMemcpyDeviceToHost;
    must(cudaMemcpy3D(&box));
    SHOW(memcmp(back, host + 200'001, 2'000'000));
    must(cudaFree(block));
}

void waits_and_graphs() {
    cudaStream_t stream = nullptr;
    int *flag = nullptr;
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    must(cudaMallocHost(&flag, sizeof *flag));
    churn(MiB);
    int *block = allocate(MiB);
    store_late<<<1, 1, 0, stream>>>(flag, 5);
    must(cudaFree(block));
    SHOW(*flag);

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    block = allocate(MiB);
    must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    store_late<<<1, 1, 0, stream>>>(flag, 6);
    SHOW(cudaFree(block));
    must(cudaStreamEndCapture(stream, &graph));
    must(cudaGraphInstantiate(&runnable, graph));
    must(cudaGraphLaunch(runnable, stream));
    must(cudaStreamSynchronize(stream));
    SHOW(*flag);
    must(cudaFreeHost(flag));
}

int import_blocks() {
    int wrong = 0;
    for (const size_t size : exported_sizes) {
        cudaIpcMemHandle_t handle{};
        void *block = nullptr;
        wrong += fread(&handle, sizeof handle, 1, stdin) == 1 ? 0 : 1;
        must(cudaIpcOpenMemHandle(&block, handle, cudaIpcMemLazyEnablePeerAccess));
        must(cudaMemcpy(back, block, size, cudaMemcpyDeviceToHost));
        wrong += memcmp(back, host, size) == 0 ? 0 : 1;
        must(cudaIpcCloseMemHandle(block));
    }
    return wrong;
}

void export_blocks(char *program) {
    int ends[2] = {};
    SHOW(pipe(ends));
    for (const size_t size : exported_sizes) {
        churn(size);
        int *block = allocate(size);
        cudaIpcMemHandle_t handle{};
        must(cudaMemcpy(block, host, size, cudaMemcpyHostToDevice));
        must(cudaDeviceSynchronize());
        must(cudaIpcGetMemHandle(&handle, block));
        SHOW(write(ends[1], &handle, sizeof handle));
    }
    char scene[] = "import";
    char *const arguments[] = {program, scene, nullptr};
    pid_t child = 0;
    int status = 1;
    dup2(ends[0], STDIN_FILENO);
    SHOW(posix_spawn(&child, program, nullptr, nullptr, arguments, environ));
    printf("the importer sees both: %d\n", wait(&status) == child && status == 0 ? 1 : 0);
}

void resets_and_faults() {
    for (int round = 0; round < 2; round++) {
        churn(256 * MiB);
        int *block = allocate(256 * MiB);
        must(cudaMemcpy(block, host + round, 8 * MiB, cudaMemcpyHostToDevice));
        SHOW(read(block));
        must(cudaDeviceReset());
    }
    churn(MiB);
    int *block = allocate(MiB);
    store_late<<<1, 1>>>(nullptr, 1);
    SHOW(cudaFree(block));
    SHOW(cudaMalloc(&block, MiB));
}

void limit() {
    void *first = nullptr;
    void *second = nullptr;
    cudaError_t fits = cudaMalloc(&first, 600 * MiB);
    printf("plain: %d %d\n", fits, cudaMalloc(&second, 600 * MiB));
    must(cudaFree(first));
    fits = cudaMallocAsync(&first, 600 * MiB, nullptr);
    printf("ordered: %d %d\n", fits, cudaMallocAsync(&second, 600 * MiB, nullptr));
    size_t available = 0;
    size_t total = 0;
    must(cudaMemGetInfo(&available, &total));
    printf("total: %zu\n", total / MiB);
}

} // namespace

int main(int argc, char **argv) {
    const char *scene = argc == 2 ? argv[1] : "";
    fill_host();
    if (strcmp(scene, "import") == 0) {
        return import_blocks();
    }
    if (strcmp(scene, "pairs") == 0) {
        pairs();
    } else if (strcmp(scene, "limit") == 0) {
        limit();
    } else {
        errors_and_zeros();
        copies();
        waits_and_graphs();
        export_blocks(argv[0]);
        resets_and_faults();
    }
    return 0;
}
